/* Where log lines go: stdout, or a file that may be rotated. It never blocks on a reader. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "core/loop/loop.h"

struct log_sink;

/*
 * `path_pattern` takes strftime fields; NULL means stdout. `on_recovery` is told how many lines
 * were dropped, once lines can be written again. Returns NULL on failure.
 */
struct log_sink *log_sink_open(struct event_base *base, const char *path_pattern,
                               void (*on_recovery)(size_t dropped), struct error *error);

/* Writes what is left, for as long as the reader keeps reading. */
void log_sink_close(struct log_sink *sink);

/* Where to add one whole line; NULL if it has to be dropped because the reader has stopped. */
struct buffer *log_sink_next_line(struct log_sink *sink);

/* Whether a slow but live reader is behind, so that those who make lines should wait. */
bool log_sink_is_congested(const struct log_sink *sink);
