/*
 * Which line of a failed program's output says what went wrong: the one that names the error in
 * what Python, PHP, Node, Go, Ruby, Java or Rust print as they die, however long the trace below
 * it. For any other output, it is the last line that is no part of a stack trace.
 */
#pragma once

#include "base/buffer.h"

/* What the next line that is not indented will be. */
enum error_forecast {
    FORECAST_NOTHING,
    FORECAST_ERROR,
    FORECAST_IGNORED_ERROR,
};

/* Reads output a line at a time, in bounded memory. A zeroed one is at the start. */
struct error_finder {
    struct buffer line; /* the best so far */
    bool is_stated;     /* it looks like an error, and is not just the last line */
    int fd;             /* that it came from */
    size_t later_lines; /* of ordinary text, on that descriptor */
    enum error_forecast forecast;
};

/* Returns whether it has taken this line for the error. */
bool error_finder_read(struct error_finder *finder, int fd, struct span line);
void error_finder_free(struct error_finder *finder);

/* The same for a whole text. It may add nothing. */
void error_line_add(struct buffer *out, struct span output);
