/* Which instants a task runs for and which it has missed, with no I/O. Times are Unix seconds. */
#pragma once

#include "schedule/time/timing.h"

enum {
    /* An instant that a scheduler gets to within this is late, not missed. */
    DEFAULT_LATENESS = MINUTE,
    /* A clock that goes back by more was wrong before, and waiting for it would stop everything. */
    MAX_SETBACK = 3 * HOUR,
};

/* Each is 0 if there is none. */
struct due_instants {
    int64_t run;
    int64_t first_missed;
    int64_t last_missed;
};

/* Of the instants from `first` to `until` only the last runs, if it is no earlier than `oldest`. */
struct due_instants due_instants_between(const struct timing *timing, int64_t first, int64_t until,
                                         int64_t oldest);

/* How late the task may start, in seconds. */
int64_t due_lateness_limit(int64_t catch_up_ms);

/* The first instant that `queue-schedule run` deals with: the latest so far in this minute. */
int64_t due_first_of_minute(const struct timing *timing, int64_t now);
