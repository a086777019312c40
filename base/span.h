/* A view of bytes that someone else owns. A span with no `data` stands for "absent". */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct span {
    const char *data;
    size_t size;
};

#define SPAN(literal) ((struct span){"" literal, sizeof(literal) - 1})
#define NO_SPAN ((struct span){NULL, 0})

/* The two arguments of a "%.*s". */
#define SPAN_ARGS(span) (int)(span).size, (span).data ? (span).data : ""

static inline struct span span_of(const char *text)
{
    return (struct span){text, text ? strlen(text) : 0};
}

static inline struct span span_between(const char *start, const char *end)
{
    return (struct span){start, (size_t)(end - start)};
}

static inline const char *span_end(struct span span)
{
    return span.data + span.size;
}

/* The first `count` bytes, or all if there are fewer. */
static inline struct span span_head(struct span span, size_t count)
{
    return (struct span){span.data, count < span.size ? count : span.size};
}

/* What follows the first `count` bytes, which must be there. */
static inline struct span span_after(struct span span, size_t count)
{
    return (struct span){span.data + count, span.size - count};
}

static inline bool span_equals(struct span a, struct span b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool span_starts_with(struct span span, struct span prefix)
{
    return span_equals(span_head(span, prefix.size), prefix);
}

static inline bool span_ends_with(struct span span, struct span suffix)
{
    return span.size >= suffix.size &&
           span_equals(span_after(span, span.size - suffix.size), suffix);
}

/* Where `needle` first stands in `span`, or NULL. */
const char *span_find(struct span span, struct span needle);

/* Without ASCII white space at either end. */
struct span span_trim(struct span span);

/* Takes what precedes the first separator off `rest`, or all of it. False once none is left. */
bool span_split(struct span *rest, char separator, struct span *item);

/* The position of `name` among the items between the commas of `list`, or -1. */
int64_t list_position(struct span list, struct span name);

/* Reads 1 to 18 decimal digits and nothing else. */
bool span_to_count(struct span span, int64_t *value);

/* Reads a finite decimal number and nothing else. */
bool span_to_real(struct span span, double *value);

/* Takes the bytes into an FNV-1a hash, which begins as SPAN_HASH_START. */
uint64_t span_hash(uint64_t hash, struct span bytes);
#define SPAN_HASH_START UINT64_C(0xcbf29ce484222325)

/* A NUL-terminated copy; release with free. */
char *span_copy(struct span span);
