/* What every unit test includes. */
#pragma once

#include "base/buffer.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Keeps our `fail` in place of cmocka's. */
#pragma push_macro("fail")
#undef fail
#include <cmocka.h>
#undef fail
#pragma pop_macro("fail")

#define TEST(name) static void name(UNUSED void **state)

#define assert_span_equal(span, expected)                                                          \
    do {                                                                                           \
        char *actual_text = span_copy(span);                                                       \
        assert_string_equal(actual_text, expected);                                                \
        free(actual_text);                                                                         \
    } while (0)

/* A seeded generator (xorshift64), so that a failure repeats. */
static inline size_t random_below(uint64_t *seed, size_t limit)
{
    *seed ^= *seed << 13;
    *seed ^= *seed >> 7;
    *seed ^= *seed << 17;
    return (size_t)(*seed % limit);
}
