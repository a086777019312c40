#include "base/span.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

const char *span_find(struct span span, struct span needle)
{
    return span.data ? memmem(span.data, span.size, needle.data, needle.size) : NULL;
}

static bool is_space(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

struct span span_trim(struct span span)
{
    while (span.size > 0 && is_space(span.data[0]))
        span = span_after(span, 1);
    while (span.size > 0 && is_space(span.data[span.size - 1]))
        span.size--;
    return span;
}

bool span_split(struct span *rest, char separator, struct span *item)
{
    if (!rest->data)
        return false;
    const char *stop = memchr(rest->data, separator, rest->size);
    *item = stop ? span_between(rest->data, stop) : *rest;
    *rest = stop ? span_after(*rest, item->size + 1) : NO_SPAN;
    return true;
}

int64_t list_position(struct span list, struct span name)
{
    struct span item;

    for (int64_t position = 0; span_split(&list, ',', &item); position++)
        if (span_equals(span_trim(item), name))
            return position;
    return -1;
}

bool span_to_count(struct span span, int64_t *value)
{
    if (span.size == 0 || span.size > 18)
        return false;
    int64_t count = 0;
    for (size_t i = 0; i < span.size; i++) {
        if (span.data[i] < '0' || span.data[i] > '9')
            return false;
        count = count * 10 + (span.data[i] - '0');
    }
    *value = count;
    return true;
}

/* A fast path for times like 1798877647.125. Both operands are exact, so it rounds like strtod. */
static bool read_short_decimal(struct span span, double *value)
{
    struct span whole;
    int64_t units, fraction, scale = 1;

    if (span.size > 16 || !span_split(&span, '.', &whole) || !span_to_count(whole, &units) ||
        !span_to_count(span, &fraction))
        return false;
    for (size_t i = 0; i < span.size; i++)
        scale *= 10;
    *value = (double)(units * scale + fraction) / (double)scale;
    return true;
}

bool span_to_real(struct span span, double *value)
{
    char text[64];
    if (read_short_decimal(span, value))
        return true;
    if (span.size == 0 || span.size >= sizeof text)
        return false;
    memcpy(text, span.data, span.size);
    text[span.size] = '\0';
    if (strspn(text, "0123456789+-.eE") != span.size)
        return false;

    char *end;
    double real = strtod(text, &end);
    if (*end || !isfinite(real))
        return false;
    *value = real;
    return true;
}

char *span_copy(struct span span)
{
    char *text = allocate(span.size + 1, 1);
    if (span.size > 0)
        memcpy(text, span.data, span.size);
    return text;
}

uint64_t span_hash(uint64_t hash, struct span bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        hash = (hash ^ (unsigned char)bytes.data[i]) * 0x100000001b3;
    return hash;
}
