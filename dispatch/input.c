#include "dispatch/input.h"

#include "base/clock.h"
#include "base/text.h"
#include "proto/job/payload.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define TOO_LARGE "it is larger than the limit of 64 MiB: put the data in a file, and send its path"

static int check_encoding(struct span *text, struct error *error)
{
    if (text_is_utf16(*text))
        return fail(error, EX_DATAERR, "it is UTF-16: save it as UTF-8");
    *text = text_without_bom(*text);
    return 0;
}

static int read_all(int fd, struct buffer *content, struct error *error)
{
    enum {
        STEP = 64 << 10
    };
    ssize_t size;

    while ((size = read(fd, buffer_room(content, STEP), STEP)) > 0) {
        content->size += (size_t)size;
        if (content->size > PAYLOAD_MAX_BYTES)
            return fail(error, EX_DATAERR, TOO_LARGE);
    }
    return size == 0 ? 0 : fail(error, EX_DATAERR, "cannot read it: %s", strerror(errno));
}

int input_read_data(const char *value, struct buffer *content, struct span *data,
                    struct error *error)
{
    bool is_stdin = strcmp(value, "-") == 0 || strcmp(value, "@-") == 0;

    *data = span_of(value);
    if (is_stdin || *value == '@') {
        int fd = is_stdin ? STDIN_FILENO : open(value + 1, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            return fail(error, EX_DATAERR, "cannot open %s: %s", value + 1, strerror(errno));
        int status = read_all(fd, content, error);
        if (!is_stdin)
            close(fd);
        if (status < 0)
            return -1;
        *data = buffer_span(content);
    }
    return check_encoding(data, error);
}

struct input *input_new(char separator)
{
    struct input *input = allocate(1, sizeof *input);
    struct stat file;

    input->lines = (struct lines){.limit = PAYLOAD_MAX_BYTES, .separator = separator};
    input->file_start = -1;
    input->file_size = NEVER;
    if (fstat(STDIN_FILENO, &file) == 0 && S_ISREG(file.st_mode))
        input->file_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    return input;
}

struct input *input_new_csv(char delimiter)
{
    struct input *input = input_new('\n');

    input->delimiter = delimiter;
    input->csv = csv_reader_new(delimiter);
    return input;
}

void input_free(struct input *input)
{
    csv_reader_free(input->csv);
    lines_free(&input->lines);
    free(input);
}

/* Returns 1 for an item, 0 for a blank, or -1. */
static int clean_item(struct input *input, struct span *item, struct error *error)
{
    input->line++;
    if (input->lines.is_cut)
        return fail(error, EX_DATAERR, TOO_LARGE);
    if (input->line == 1 && check_encoding(item, error) < 0)
        return -1;
    if (input->lines.separator == '\0')
        return item->size > 0;

    /* Files that were joined with cat have a byte-order mark at the start of each. */
    *item = text_without_bom(*item);
    item->size -= span_ends_with(*item, SPAN("\r"));
    if (input->has_ended && input->line == 1 && span_find(span_trim(*item), SPAN("\r")))
        return fail(error, EX_DATAERR, "its lines end in CR alone: save it with LF or CRLF");
    return span_trim(*item).size > 0;
}

/* Returns 1 for an item, 0 if the line ends none, or -1. */
static int take_line(struct input *input, struct span line, struct item *item, struct error *error)
{
    *item = (struct item){.text = input->csv ? NO_SPAN : line, .number = input->item_count + 1};
    if (!input->csv)
        return clean_item(input, &item->text, error);

    int found = csv_reader_take(input->csv, line, &item->row, error);
    input->line = csv_reader_line(input->csv);
    return input->lines.is_cut ? fail(error, EX_DATAERR, TOO_LARGE) : found;
}

enum input_status input_next(struct input *input, struct item *item, struct error *error)
{
    struct span line;

    while (lines_next(&input->lines, &input->unread, &line) ||
           (input->has_ended && lines_last(&input->lines, &line))) {
        int found = take_line(input, line, item, error);
        input->item_count += found > 0;
        if (found != 0)
            return found < 0 ? INPUT_FAILED : INPUT_ITEM;
    }
    if (!input->has_ended)
        return INPUT_NEEDS_READ;
    return input->csv && csv_reader_end(input->csv, error) < 0 ? INPUT_FAILED : INPUT_ENDED;
}

bool input_wait(const struct input *input, int wait_ms)
{
    return input->file_start >= 0 ||
           poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, wait_ms) > 0;
}

/* Turns CRLF and a lone CR into LF, in place. Returns the new size. */
static size_t unify_line_ends(struct input *input, size_t size)
{
    char *out = input->chunk;
    struct span piece;

    for (struct span rest = {input->chunk, size}; span_split(&rest, '\r', &piece);) {
        bool ends_in_cr = rest.data;

        if (ends_in_cr || piece.size > 0) {
            piece = span_after(piece, input->is_after_cr && span_starts_with(piece, SPAN("\n")));
            input->is_after_cr = ends_in_cr;
        }
        out = (char *)memmove(out, piece.data, piece.size) + piece.size;
        if (ends_in_cr)
            *out++ = '\n';
    }
    return (size_t)(out - input->chunk);
}

int input_read(struct input *input, struct error *error)
{
    int64_t most = smaller((int64_t)sizeof input->chunk, input->file_size - input->read_bytes);
    ssize_t size = read(STDIN_FILENO, input->chunk, (size_t)most);

    if (size < 0 && (errno == EINTR || errno == EAGAIN))
        return 0;
    if (size < 0) {
        input->line++;
        return fail(error, EX_DATAERR, "cannot read it: %s", strerror(errno));
    }
    input->unread = (struct span){input->chunk, (size_t)size};
    if (input->csv)
        input->unread.size = unify_line_ends(input, input->unread.size);
    input->read_bytes += size;
    input->has_ended = size == 0;
    return 0;
}

void input_rewind(struct input *input)
{
    lseek(STDIN_FILENO, input->file_start, SEEK_SET);
    input->file_size = input->read_bytes;
    input->read_bytes = 0;
    input->line = input->item_count = 0;
    input->has_ended = input->is_after_cr = false;
    if (input->csv) {
        csv_reader_free(input->csv);
        input->csv = csv_reader_new(input->delimiter);
    }
}
