/* Cuts a stream of bytes into lines, copying only those that span two reads. */
#pragma once

#include "base/buffer.h"

/* Set `limit` and `separator`, and zero the rest. Release with lines_free. */
struct lines {
    size_t limit; /* a longer line comes in pieces of this size */
    char separator;
    bool is_cut; /* the line last yielded goes on in the next */
    bool is_spent;
    struct buffer partial;
};

/* Takes the next line off `input`, without its separator. False once all of `input` is taken. */
bool lines_next(struct lines *lines, struct span *input, struct span *line);

/* At the end of the stream: the last line, if it had no separator. */
bool lines_last(struct lines *lines, struct span *line);

void lines_free(struct lines *lines);
