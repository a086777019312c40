/* Follows the clock through a timetable: starts what is due, records misses, and publishes it. */
#pragma once

#include "schedule/run/runs.h"

struct ticker_plan {
    int64_t start;        /* Unix seconds */
    bool is_one_minute;   /* the minute of `start`, as `queue-schedule run` covers it */
    int64_t interruption; /* the count of interruptions at the start of such a minute */

    /* Asks, until it gets one, for the timetable of a minute that has begun. See timetable.minute.
     */
    void (*on_minute)(void *owner);
    void (*on_finished)(void *owner);
    void *owner;
};

/* Retains the timetable. Redis must have answered once. */
struct ticker *ticker_start(struct context *context, struct runs *runs, struct timetable *timetable,
                            const struct ticker_plan *plan);

/* No instant is repeated or lost, and unfinished runs go on as they were. */
void ticker_replace(struct ticker *ticker, struct timetable *timetable);

/* The schedule of this minute cannot be built, so the events that were expected in it fail. */
void ticker_fail_minute(struct ticker *ticker, int64_t minute, const char *reason);

/* Runs the task's on-miss hook, if it has one, even after ticker_stop. */
void ticker_report_miss(struct ticker *ticker, const struct history_miss *miss);

/* Starts nothing more. on_finished follows once Redis has answered what it was asked. */
void ticker_stop(struct ticker *ticker);

/* Only after on_finished. */
void ticker_free(struct ticker *ticker);
