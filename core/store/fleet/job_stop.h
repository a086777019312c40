/* Whether a running job that was deleted has really stopped. Each call runs the loop. */
#pragma once

#include "core/store/fleet/fleet.h"

enum {
    /* A job has a second between TERM and KILL, and its worker tells of that in its next beat. */
    JOB_STOP_MS = 1000 + 2 * FLEET_TICK_MS
};

struct job_stop {
    char id[160];
    char worker[320]; /* HOST:PID */
    int64_t order;    /* the serial of the FLEET_RECHECK that told it */
};

enum stop_state {
    STOP_DONE,
    STOP_PENDING, /* the worker has been told, and the job runs yet */
    STOP_UNKNOWN, /* the worker has not answered, or has more jobs than it lists */
};

int job_stop_read(struct store *store, const struct job_stop *stop, enum stop_state *state,
                  struct error *error);

/* The same, but it asks again until the job has stopped or the monotonic deadline has come. */
int job_stop_await(struct store *store, const struct job_stop *stop, int64_t deadline_ms,
                   enum stop_state *state, struct error *error);
