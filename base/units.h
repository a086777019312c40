/* Durations and sizes, as people type and read them. */
#pragma once

#include "base/error.h"
#include "base/span.h"

/* Seconds, or numbers with units: 90, 250ms, 5m, "5 min", 1h30m, 1d. */
int duration_parse(struct span text, int64_t *ms, struct error *error);

/* MB, or a number with a unit: 128, 512M, "2 GB", 64KiB. Every unit is a power of 1024. */
int size_parse(struct span text, int64_t *bytes, struct error *error);

struct short_text {
    char text[32];
};

struct short_text duration_text(int64_t ms); /* 250ms, 1.5s, 2m5s, 3h, 2d4h */
struct short_text size_text(int64_t bytes);  /* 64 MB */

/* Numbers between commas, already checked. They stay text, so a list of any length is a value. */
struct number_list {
    const char *text;
    size_t count;
    int (*parse)(struct span item, int64_t *number, struct error *error);
};

/* The last number stands for all beyond it. An empty list gives 0. */
int64_t number_list_at(const struct number_list *list, size_t index);
