/* Reads what people feed to dispatch, however it was saved. */
#pragma once

#include "base/error.h"
#include "base/lines.h"
#include "dispatch/item.h"

/* The value of --data: JSON itself, @FILE, or - for stdin. `content` may come to own the bytes. */
int input_read_data(const char *value, struct buffer *content, struct span *data,
                    struct error *error);

/* The items on stdin: lines with no CR, BOM or blank ones, NUL-ended strings, or rows of CSV. */
struct input {
    struct lines lines;
    struct span unread; /* of `chunk` */
    bool has_ended;
    struct csv_reader *csv; /* NULL for other input */
    char delimiter;         /* that was given for it, or 0 */
    bool is_after_cr;
    int64_t item_count;
    int64_t line;       /* on which the last item starts */
    int64_t file_start; /* where a regular file was when we got it; -1 for anything else */
    int64_t file_size;  /* from there */
    int64_t read_bytes;
    char chunk[128 << 10];
};

enum input_status {
    INPUT_FAILED = -1,
    INPUT_ITEM,
    INPUT_NEEDS_READ,
    INPUT_ENDED,
};

/* Release with input_free. */
struct input *input_new(char separator);
struct input *input_new_csv(char delimiter);
void input_free(struct input *input);

/* Never reads. The item is good until the next call. */
enum input_status input_next(struct input *input, struct item *item, struct error *error);

/* Waits up to `wait_ms`, or for ever if negative. False if nothing came, or a signal did. */
bool input_wait(const struct input *input, int wait_ms);

int input_read(struct input *input, struct error *error);

/* Starts a regular file again. What has been added to it since is left unread. */
void input_rewind(struct input *input);
