#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SMALLEST_CAPACITY = 64,
    MAX_IDLE_CAPACITY = 4 << 20,
};

void buffer_grow(struct buffer *buffer, size_t extra)
{
    size_t needed = buffer->size + extra + SMALLEST_CAPACITY;
    buffer->capacity = needed > 2 * buffer->capacity ? needed : 2 * buffer->capacity;
    buffer->data = reallocate(buffer->data, buffer->capacity, 1);
}

void buffer_add_integer(struct buffer *buffer, int64_t value)
{
    char digits[20];
    char *end = digits + sizeof digits;
    char *start = end;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;

    do
        *--start = (char)('0' + rest % 10);
    while ((rest /= 10) > 0);
    if (value < 0)
        *--start = '-';
    buffer_add(buffer, span_between(start, end));
}

void buffer_add_thousandths(struct buffer *buffer, int64_t value)
{
    if (value < 0 && value > -1000)
        buffer_add_byte(buffer, '-');
    buffer_add_integer(buffer, value / 1000);

    int rest = abs((int)(value % 1000));
    if (rest > 0)
        buffer_add_byte(buffer, '.');
    for (int place = 100; rest > 0; rest %= place, place /= 10)
        buffer_add_byte(buffer, (char)('0' + rest / place));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    va_start(arguments, format);
    vsnprintf(buffer_room(buffer, length + 1), length + 1, format, arguments);
    va_end(arguments);
    buffer->size += length;
}

const char *buffer_text(struct buffer *buffer)
{
    *buffer_room(buffer, 1) = '\0';
    return buffer->data;
}

void buffer_drop(struct buffer *buffer, size_t count)
{
    if (count == buffer->size) {
        buffer_clear(buffer);
    } else if (count > 0) {
        buffer->size -= count;
        memmove(buffer->data, buffer->data + count, buffer->size);
    }
}

void buffer_clear(struct buffer *buffer)
{
    if (buffer->capacity > MAX_IDLE_CAPACITY)
        buffer_free(buffer);
    buffer->size = 0;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
