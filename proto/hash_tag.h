#pragma once

#include "base/span.h"

/* What stands between a key's first `{` and the next `}`; absent if that is nothing. */
static inline struct span hash_tag_of(struct span key)
{
    const char *open = key.size > 0 ? memchr(key.data, '{', key.size) : NULL;
    const char *close = open ? memchr(open, '}', (size_t)(span_end(key) - open)) : NULL;

    return close && close > open + 1 ? span_between(open + 1, close) : NO_SPAN;
}
