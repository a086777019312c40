#include "ctl/serve/api/progress.h"

#include "base/clock.h"
#include "core/store/fleet/fleet.h"

enum {
    FRESH_MS = FLEET_TICK_MS / 4
};

static void add_jobs(void *jobs, const struct fleet_worker *worker)
{
    const struct worker_status *status = &worker->worker_status;

    for (size_t i = 0; !worker->is_silent && i < status->job_count; i++) {
        const struct worker_status_job *job = &status->jobs[i];

        json_object_setn_new(
            jobs, job->id.data, job->id.size,
            JSON_OBJECT_OF({"attempt", json_count(job->attempt)},
                           {"progress", job->percent >= 0 ? json_count(job->percent) : NULL},
                           {"note", job->note.size > 0 ? json_text(job->note) : NULL}));
    }
}

/* A failure leaves jobs without their progress, which is better than without their state. */
static void read_fleet(void *owner, struct store *store, const struct error *outage)
{
    struct progress *progress = owner;
    json_t *jobs = json_object();
    struct error ignored;

    if (!outage)
        fleet_walk(store, add_jobs, jobs, &ignored);
    json_decref(progress->jobs);
    *progress = (struct progress){progress->backend, jobs, .read_ms = monotonic_ms()};
}

bool progress_is_fresh(struct progress *progress)
{
    struct error ignored;

    if (progress->jobs && monotonic_ms() - progress->read_ms < FRESH_MS)
        return true;
    if (!progress->is_reading)
        progress->is_reading =
            backend_call_later(progress->backend, read_fleet, progress, &ignored) == 0;
    return false;
}

json_t *progress_of(const struct progress *progress, struct span id)
{
    bool is_usable = monotonic_ms() - progress->read_ms < FLEET_SILENCE_MS;
    return is_usable ? json_object_getn(progress->jobs, id.data, id.size) : NULL;
}

void progress_free(struct progress *progress)
{
    json_decref(progress->jobs);
}
