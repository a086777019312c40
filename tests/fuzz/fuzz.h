/* What every fuzz target includes. A target breaks a `require`, or trips a sanitizer. */
#pragma once

#include "base/buffer.h"

#include <stdio.h>
#include <stdlib.h>

#define require(condition)                                                                         \
    ((condition) ? (void)0 : (fprintf(stderr, "broken: %s\n", #condition), abort()))

static void fuzz(struct span input);

/* Linked in place of unix_ms, so that an input always takes the same path. */
int64_t fixed_unix_ms(void) __asm__("__wrap_unix_ms");
int64_t fixed_unix_ms(void)
{
    return INT64_C(1800000000125);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size);
int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    fuzz((struct span){data, size});
    return 0;
}
