/* Allocation that cannot fail. Out of memory, a program exits: its jobs are safe in Redis. */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define UNUSED __attribute__((unused))

/* Returns its argument, unless that is the NULL of a failed allocation. */
void *allocated(void *memory) __attribute__((returns_nonnull));

/* Zeroed. Release with free, like all below. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *reallocate(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *text_copy(const char *text) __attribute__((returns_nonnull, malloc));
char *text_format(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull, malloc));

/* Frees an array that ends in NULL, and its strings. */
void texts_free(char **texts);

/* For qsort, on an array of strings. */
int texts_compare(const void *a, const void *b);

/* Copies an array that ends in NULL, and its strings. Release with texts_free. */
char **texts_copy(char *const *texts);
