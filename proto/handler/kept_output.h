/* What a worker keeps of a handler's output, in case a job fails: its end, and its error. */
#pragma once

#include "proto/handler/error_line.h"

enum {
    KEPT_OUTPUT_BYTES = 2048
};

/* A zeroed one is empty, and so is one that has been freed. */
struct kept_output {
    struct buffer tail; /* more than KEPT_OUTPUT_BYTES, if there has been more */
    uint64_t size;      /* of all that there has been */
    struct error_finder error;
    uint64_t error_offset;
};

void kept_output_add(struct kept_output *output, int fd, struct span line);
void kept_output_free(struct kept_output *output);

/* For a job that starts. Earlier errors no longer outrank later text. Returns an offset. */
uint64_t kept_output_mark(struct kept_output *output);

/* These two leave out what came before the offset. */
struct span kept_output_tail(const struct kept_output *output, uint64_t offset);
struct span kept_output_error(const struct kept_output *output, uint64_t offset);
