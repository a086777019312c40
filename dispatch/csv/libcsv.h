/* libcsv, loaded on first use: one more shared library would slow each start of dispatch. */
#pragma once

#include "base/error.h"

#include <csv.h>

#define LIBCSV_FUNCTIONS(X)                                                                        \
    X(csv_free)                                                                                    \
    X(csv_init)                                                                                    \
    X(csv_parse)                                                                                   \
    X(csv_set_blk_size)                                                                            \
    X(csv_set_delim)                                                                               \
    X(csv_set_opts)                                                                                \
    X(csv_set_space_func)

#define LIBCSV_MEMBER(name) __typeof__(name) *(name);

/* Filled by libcsv_load. */
extern struct libcsv {
    LIBCSV_FUNCTIONS(LIBCSV_MEMBER)
} libcsv;

int libcsv_load(struct error *error);
