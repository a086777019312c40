/*
 * Done jobs, packed as text in which Redis can search for an id. Each is a line that starts with
 * a line feed, and has these fields between tabs:
 *
 *     ID  END  RUN  WAIT  ATTEMPTS  [NAME  BATCH  GROUP  TAGS]
 *
 * END counts from the end of the chunk's first job. Times are milliseconds, and empty if unknown.
 * The last four are left out if they are those of the line before.
 */
#pragma once

#include "proto/job/payload.h"

enum {
    /* Two of this size, with their headers, fill a node of a list in Redis. */
    DONE_CHUNK_BYTES = 3950
};

struct done_times {
    int64_t ended_ms;
    int64_t run_ms; /* negative if unknown, like the next */
    int64_t wait_ms;
    int64_t attempts;
};

struct done_entry {
    struct span id;
    struct done_times times;
    struct span name;
    struct span batch; /* empty for none, like the next two */
    struct span group;
    struct span tags; /* a JSON array */
};

/* A zeroed one is empty. Release with done_chunk_free. */
struct done_chunk {
    struct buffer text;
    int64_t first_ended_ms;
    struct buffer labels, last_labels; /* the last four fields */
    bool has_only_name;                /* the last line's labels are a name, with no other */
};

/*
 * Returns false, and adds nothing, if the job does not fit: clear the chunk before the next. An
 * empty one takes any job. If `group` is absent, the job has the one that it was dispatched to.
 */
bool done_chunk_add(struct done_chunk *chunk, struct span id, struct span name, struct span group,
                    const struct payload *payload, struct done_times times);
void done_chunk_clear(struct done_chunk *chunk);
void done_chunk_free(struct done_chunk *chunk);

/* Adds a text that a chunk has if, and only if, it has that job. */
void done_chunk_add_needle(struct buffer *out, struct span id);

/* The entries point into `text`. Release the array with free. */
struct done_entry *done_chunk_parse(struct span text, int64_t first_ended_ms, size_t *count);
