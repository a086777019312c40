#include "core/store/fleet/job_stop.h"

#include "base/clock.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>

enum {
    PAUSE_MS = 50
};

/* A worker has a record for each of its pools. */
struct inquiry {
    const struct job_stop *stop;
    bool has_record;
    bool is_unsure;
    bool is_running;
};

static void read_record(void *owner, const struct fleet_worker *worker)
{
    struct inquiry *inquiry = owner;
    const struct worker_status *status = &worker->worker_status;
    char *name = text_format("%.*s:%" PRId64, SPAN_ARGS(status->host), status->pid);
    bool is_holder = strcmp(name, inquiry->stop->worker) == 0;
    bool has_answered = status->obeyed >= inquiry->stop->order && !worker->is_silent;

    free(name);
    if (!is_holder)
        return;
    inquiry->has_record = true;
    inquiry->is_unsure |= !has_answered || status->job_count == WORKER_STATUS_MAX_JOBS;
    for (size_t i = 0; has_answered && i < status->job_count; i++)
        inquiry->is_running |= span_equals(status->jobs[i].id, span_of(inquiry->stop->id));
}

int job_stop_read(struct store *store, const struct job_stop *stop, enum stop_state *state,
                  struct error *error)
{
    struct inquiry inquiry = {.stop = stop};
    int status = fleet_walk(store, read_record, &inquiry, error);

    *state = inquiry.is_running                         ? STOP_PENDING
             : inquiry.is_unsure || !inquiry.has_record ? STOP_UNKNOWN
                                                        : STOP_DONE;
    return status;
}

int job_stop_await(struct store *store, const struct job_stop *stop, int64_t deadline_ms,
                   enum stop_state *state, struct error *error)
{
    while (job_stop_read(store, stop, state, error) == 0) {
        if (*state == STOP_DONE || monotonic_ms() >= deadline_ms)
            return 0;
        poll(NULL, 0, PAUSE_MS);
    }
    return -1;
}
