/* When a task is due. Times are Unix seconds. */
#pragma once

#include "schedule/time/cron.h"

/* Minutes of the day, both included. It passes midnight if `last` is before `first`. */
struct window {
    bool is_set;
    int64_t first;
    int64_t last;
};

/* The instants of `every` or of any of `crons`, less those that the rest rule out. */
struct timing {
    const char *text; /* for display; two that read the same in one zone are the same */
    struct zone *zone;
    int64_t every; /* seconds, counted from the Unix epoch; or 0 */
    const struct cron *crons;
    size_t cron_count;
    const struct cron *days; /* NULL for all */
    int64_t delay;           /* seconds by which each instant of `crons` is put off */
    struct window between;
    struct window unless_between;
};

/* The first instant after `after`, or NEVER. */
int64_t timing_next(const struct timing *timing, int64_t after);

/* The last instant up to `until`, given that `first` is one. */
int64_t timing_last(const struct timing *timing, int64_t first, int64_t until);

bool timing_equals(const struct timing *a, const struct timing *b);
