/* Follows the clock through a timetable: starts what is due, records misses, and publishes it. */
#pragma once

#include "schedule/run/runs.h"

struct ticker_plan {
    int64_t start;        /* Unix seconds */
    bool is_one_minute;   /* the minute of `start`, as `queue-schedule run` covers it */
    int64_t interruption; /* the count of interruptions at the start of such a minute */
    void (*on_finished)(void *owner);
    void *owner;
};

/* Retains the timetable. Redis must have answered once. */
struct ticker *ticker_start(struct context *context, struct runs *runs, struct timetable *timetable,
                            const struct ticker_plan *plan);

/* No instant is repeated or lost, and unfinished runs go on as they were. */
void ticker_replace(struct ticker *ticker, struct timetable *timetable);

/* Starts nothing more. on_finished follows once Redis has answered what it was asked. */
void ticker_stop(struct ticker *ticker);

/* Only after on_finished. */
void ticker_free(struct ticker *ticker);
