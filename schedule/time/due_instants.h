/* Which instants a task runs for and which it has missed, as pure decisions. Unix seconds. */
#pragma once

#include "schedule/sources/timetable.h"

enum {
    /* An instant that a scheduler gets to within this is late, not missed. */
    USUAL_LATENESS = MINUTE,
    /* A clock that goes back by more was wrong before, and waiting for it would stop everything. */
    LONGEST_SETBACK = 3 * HOUR,
};

/* Each is 0 if there is none. */
struct verdict {
    int64_t run;
    int64_t first_missed;
    int64_t last_missed;
};

/* Of the instants from `first` to `until` only the last runs, if it is no earlier than `oldest`. */
struct verdict agenda_judge(const struct timing *timing, int64_t first, int64_t until,
                            int64_t oldest);

/* How late the task may start, in seconds. */
int64_t agenda_lateness(const struct task *task);

/* The first instant that `queue-schedule run` deals with: the latest so far in this minute. */
int64_t agenda_first_of_minute(const struct timing *timing, int64_t now);
