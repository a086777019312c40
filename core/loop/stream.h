/*
 * A non-blocking descriptor on the loop. What is written during one turn leaves in one system
 * call. (libevent 2.1's bufferevents read 4 KiB at a time, and poll before every write.)
 */
#pragma once

#include "base/buffer.h"
#include "core/loop/loop.h"

struct stream;

/* Either callback may free the stream. */
struct stream_listener {
    void (*on_data)(void *owner, struct span bytes); /* good until it returns */
    void (*on_close)(void *owner, int cause);        /* an errno value, or 0 at end of file */
};

/* Takes over `fd`. */
struct stream *stream_new(struct event_base *base, int fd, const struct stream_listener *listener,
                          void *owner);
void stream_free(struct stream *stream);

/* Add to this buffer at once, and change nothing that is in it. */
struct buffer *stream_output(struct stream *stream);

/* How many bytes have been added to the output so far, and how many of those have left. */
uint64_t stream_added(const struct stream *stream);
uint64_t stream_sent(const struct stream *stream);

/* The peer sees end of file once the output has left. */
void stream_end_output(struct stream *stream);

void stream_set_reading(struct stream *stream, bool is_reading);

/* Delivers what can be read now, for a writer that is gone. on_data must not free the stream. */
void stream_drain(struct stream *stream);

/* A nameless file for a child to read, which unlike a pipe never blocks us. -1 on failure. */
int file_holding(struct span bytes);
