#include "proto/handler/kept_output.h"

#include "base/text.h"

void kept_output_add(struct kept_output *output, int fd, struct span line)
{
    struct buffer *tail = &output->tail;

    if (error_finder_read(&output->error, fd, line))
        output->error_offset = output->size;
    output->size += line.size + 1;
    buffer_add(tail, utf8_tail(line, KEPT_OUTPUT_BYTES));
    buffer_add_byte(tail, '\n');
    if (tail->size > (size_t)2 * KEPT_OUTPUT_BYTES)
        buffer_drop(tail, tail->size - KEPT_OUTPUT_BYTES - 1);
}

void kept_output_free(struct kept_output *output)
{
    buffer_free(&output->tail);
    error_finder_free(&output->error);
    *output = (struct kept_output){0};
}

uint64_t kept_output_mark(struct kept_output *output)
{
    output->error.is_stated = false;
    return output->size;
}

struct span kept_output_tail(const struct kept_output *output, uint64_t offset)
{
    struct span tail = buffer_span(&output->tail);
    uint64_t written = output->size - offset;

    return written < tail.size ? span_after(tail, tail.size - written) : tail;
}

struct span kept_output_error(const struct kept_output *output, uint64_t offset)
{
    return output->error_offset >= offset ? buffer_span(&output->error.line) : NO_SPAN;
}
