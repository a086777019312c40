/* Bytes that grow at the end. A zeroed buffer is empty; release with buffer_free. */
#pragma once

#include "base/memory.h"
#include "base/span.h"

struct buffer {
    char *data;
    size_t size;
    size_t capacity;
};

void buffer_grow(struct buffer *buffer, size_t extra);

/* Room for `extra` more bytes. The caller adds what it wrote there to `size`. */
static inline char *buffer_room(struct buffer *buffer, size_t extra)
{
    if (buffer->capacity - buffer->size <= extra)
        buffer_grow(buffer, extra);
    return buffer->data + buffer->size;
}

static inline void buffer_add(struct buffer *buffer, struct span bytes)
{
    if (!bytes.data)
        return;
    memcpy(buffer_room(buffer, bytes.size), bytes.data, bytes.size);
    buffer->size += bytes.size;
}

static inline void buffer_add_byte(struct buffer *buffer, char byte)
{
    *buffer_room(buffer, 1) = byte;
    buffer->size++;
}

static inline struct span buffer_span(const struct buffer *buffer)
{
    return (struct span){buffer->data ? buffer->data : "", buffer->size};
}

void buffer_add_integer(struct buffer *buffer, int64_t value);

/* value / 1000 in decimal, with no trailing zeros: 1500 gives "1.5". */
void buffer_add_thousandths(struct buffer *buffer, int64_t value);

void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);

/* The content as a C string, good until the buffer next changes. */
const char *buffer_text(struct buffer *buffer);

/* Removes the first `count` bytes. */
void buffer_drop(struct buffer *buffer, size_t count);

/* Empties the buffer, and gives back its memory if that is much. */
void buffer_clear(struct buffer *buffer);

void buffer_free(struct buffer *buffer);
