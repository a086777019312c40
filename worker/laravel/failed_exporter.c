#include "worker/laravel/failed_exporter.h"

#include "base/clock.h"
#include "core/daemon/log.h"
#include "core/store/failed/failed_export.h"
#include "proto/keys.h"
#include "proto/value.h"
#include "worker/laravel/bridge.h"
#include "worker/laravel/laravel_pool.h"
#include "worker/lease/queue_leases.h"
#include "worker/run/one_shot.h"
#include "worker/run/resident.h"

#include <stdlib.h>

enum {
    CLAIM_MS = FAILED_EXPORT_MS + 15000,
    /* For what another worker left behind, or the application's store refused. */
    SWEEP_INTERVAL_MS = 30000,
    RETRY_MS = 1000,
    STOP_TIMEOUT_MS = 15000,
    MAX_FAILED_BOOTS = 3, /* for a late success to wait for */
};

struct failed_exporter {
    struct runner pool;
    struct runner *runner;
    char **argv;
    struct store_queue **queues;
    size_t queue_count;

    size_t current; /* the queue that the sweep has reached; `queue_count` between sweeps */
    int64_t offset;
    bool is_sweep_due;
    bool is_calling;
    bool is_claiming;
    bool needs_php;  /* the next record is for PHP, and is claimed once that has booted */
    struct job *job; /* the claimed record */
    bool has_started_job;
    char *id; /* its id */
    bool is_logged;

    struct job_list late_jobs; /* not ours; linked by `queued` */
    struct job *late_copy;     /* has PHP forget the failure of the first of those */

    bool is_stopping;
    bool has_given_up;
    struct timer *step;
    struct timer *alarm;
    struct timer *stop_timeout;
};

static void on_change(void *owner)
{
    timer_start_soon(((struct failed_exporter *)owner)->step);
}

static void wake(void *owner)
{
    exporter_wake(owner);
}

/* A job for PHP to do its books on, and not to run. NULL for what is none of the application's. */
static struct job *export_job_new(const char *queue, struct span payload)
{
    struct job *job = allocate(1, sizeof *job);

    buffer_add(&job->reserved, payload);
    if (payload_parse(buffer_span(&job->reserved), &job->payload) || job_is_command(job)) {
        job_free(job);
        return NULL;
    }
    job->queue = queue;
    job->id = payload_id(&job->payload);
    job->name = payload_name(&job->payload);
    job->attempt = larger(1, job->payload.attempt_count);
    job->allowed_until_ms = NEVER;
    job->timeout_ms = FAILED_EXPORT_MS;
    return job;
}

/* NULL for a record that stays in our store. */
static struct job *job_of(const struct failed_exporter *exporter,
                          const struct failed_export_step *record)
{
    struct job *job = export_job_new(exporter->queues[exporter->current]->name, record->payload);
    struct buffer space = {0};

    if (!job)
        return NULL;

    /* The hooks may be what ended the last try, so they get only one. */
    struct span reason = value_member_text(record->summary, "reason", &space);
    bool is_repeat = record->claim_count > 1 && !span_starts_with(reason, SPAN(BRIDGE_NOT_LOGGED));
    job->cause = text_format("%s%.*s", is_repeat ? BRIDGE_NOT_LOGGED : "", SPAN_ARGS(reason));
    buffer_free(&space);
    return job;
}

static void take_record(struct failed_exporter *exporter, const struct failed_export_step *record)
{
    struct job *job = job_of(exporter, record);

    if (job && exporter->is_claiming) {
        exporter->job = job;
        exporter->id = span_copy(record->id);
        job = NULL;
    }
    /* One that is not for PHP is claimed too, so that the next sweeps pass it by. */
    exporter->is_claiming = !exporter->is_claiming;
    exporter->needs_php = job;
    job_free(job);
}

static void on_reply(void *owner, struct redis_result *result)
{
    struct failed_exporter *exporter = owner;
    struct failed_export_step record = failed_export_read(result->reply);

    exporter->is_calling = false;
    on_change(exporter);
    if (result->outcome != REDIS_ANSWERED) {
        exporter->has_given_up |= exporter->is_stopping;
        timer_start(exporter->alarm,
                    result->outcome == REDIS_REFUSED ? SWEEP_INTERVAL_MS : RETRY_MS);
        return;
    }
    free(exporter->id);
    exporter->id = NULL;
    exporter->is_logged = false;
    exporter->offset = record.offset;
    exporter->current += record.is_at_end;
    if (record.id.data)
        take_record(exporter, &record);
    else
        exporter->is_claiming = exporter->needs_php = false;
}

void exporter_forget(struct failed_exporter *exporter, struct job *job)
{
    TAILQ_INSERT_TAIL(&exporter->late_jobs, job, queued);
    on_change(exporter);
}

static void answer_late_job(struct failed_exporter *exporter, bool is_forgotten)
{
    struct job *job = TAILQ_FIRST(&exporter->late_jobs);

    TAILQ_REMOVE(&exporter->late_jobs, job, queued);
    job_free(exporter->late_copy);
    exporter->late_copy = NULL;
    leases_note_forgotten(job, is_forgotten);
    on_change(exporter);
}

static void serve_late_job(struct failed_exporter *exporter)
{
    const struct job *late = TAILQ_FIRST(&exporter->late_jobs);
    struct runner *runner = exporter->runner;

    if (exporter->has_given_up || runner->failed_boots >= MAX_FAILED_BOOTS) {
        answer_late_job(exporter, false);
    } else if (runner->type->room(runner) == 0) {
        runner->type->scale(runner, 1);
    } else {
        exporter->late_copy = export_job_new(late->queue, late->payload.text);
        exporter->late_copy->cause =
            text_format(BRIDGE_DONE_LATE "%.*s", SPAN_ARGS(late->lease.text));
        runner->type->start(runner, exporter->late_copy);
    }
}

static void on_outcome(void *owner, struct job *job, const struct outcome *outcome)
{
    struct failed_exporter *exporter = owner;

    if (job == exporter->late_copy) {
        answer_late_job(exporter, outcome->ending == ENDING_DONE);
        return;
    }
    exporter->is_logged = outcome->ending == ENDING_FAIL && outcome->is_judged;
    if (!exporter->is_logged)
        log_warning("the application has not recorded the failure of %s, so it stays in our "
                    "store (`queue-ctl failed`) until a later try works: %.*s",
                    exporter->id, SPAN_ARGS(outcome->text));
    job_free(job);
    exporter->job = NULL;
    exporter->has_started_job = false;
    on_change(exporter);
}

static void sweep(struct failed_exporter *exporter)
{
    struct runner *runner = exporter->runner;

    if ((exporter->needs_php || exporter->job) && runner->type->room(runner) == 0) {
        runner->type->scale(runner, 1);
    } else if (exporter->job) {
        exporter->has_started_job = true;
        runner->type->start(runner, exporter->job);
    } else {
        const struct store_queue *queue = exporter->queues[exporter->current];
        struct span handed_id = exporter->is_logged ? span_of(exporter->id) : NO_SPAN;

        exporter->is_calling = true;
        redis_send(queue->store->redis,
                   failed_export_request(queue, handed_id, exporter->offset,
                                         exporter->is_claiming ? CLAIM_MS : 0),
                   on_reply, exporter);
    }
}

static bool is_sweeping(const struct failed_exporter *exporter)
{
    return exporter->current < exporter->queue_count;
}

static void step(void *owner)
{
    struct failed_exporter *exporter = owner;

    exporter->pool.listener->on_change(exporter->pool.owner);
    exporter->has_given_up |= exporter->is_stopping && exporter->runner->failed_boots > 0;
    if (exporter->is_calling || exporter->has_started_job || exporter->late_copy)
        return;
    if (!TAILQ_EMPTY(&exporter->late_jobs)) {
        serve_late_job(exporter);
        return;
    }
    if (!is_sweeping(exporter) && exporter->is_sweep_due) {
        exporter->is_sweep_due = false;
        exporter->current = 0;
    }

    if (!is_sweeping(exporter) || exporter->has_given_up) {
        exporter->runner->type->retire(exporter->runner);
        if (!timer_is_running(exporter->alarm) && !exporter->is_stopping)
            timer_start(exporter->alarm, SWEEP_INTERVAL_MS);
    } else if (!timer_is_running(exporter->alarm)) {
        sweep(exporter);
    }
}

void exporter_wake(struct failed_exporter *exporter)
{
    exporter->is_sweep_due = true;
    timer_stop(exporter->alarm);
    on_change(exporter);
}

void exporter_kill(struct failed_exporter *exporter)
{
    exporter->has_given_up = true;
    exporter->runner->type->kill(exporter->runner);
    on_change(exporter);
}

static void on_slow_handler(void *owner)
{
    exporter_kill(owner);
}

bool exporter_has_finished(struct failed_exporter *exporter)
{
    if (!exporter->is_stopping) {
        exporter->is_stopping = true;
        exporter->has_given_up |= is_sweeping(exporter) && timer_is_running(exporter->alarm);
        timer_stop(exporter->alarm);
        timer_start(exporter->stop_timeout, STOP_TIMEOUT_MS);
        on_change(exporter);
    }
    return exporter->runner->process_count == 0 && !exporter->is_calling &&
           TAILQ_EMPTY(&exporter->late_jobs) &&
           (exporter->has_given_up || !(is_sweeping(exporter) || exporter->is_sweep_due));
}

struct failed_exporter *exporter_new(const struct runner *base, struct store *store,
                                     const struct pool_settings *settings)
{
    static const struct runner_listener listener = {.on_outcome = on_outcome,
                                                    .on_change = on_change};
    struct event_base *loop = guards_base(base->guards);
    struct failed_exporter *exporter = allocate(1, sizeof *exporter);
    const struct runner own = {.guards = base->guards, .listener = &listener, .owner = exporter};
    struct handler_settings bridge = {.memory_kill_bytes = settings->memory_kill_bytes};
    char **names = queue_names_split(settings->queues, &exporter->queue_count);

    exporter->pool = *base;
    TAILQ_INIT(&exporter->late_jobs);
    exporter->argv = laravel_pool_bridge(settings, "clerk", &bridge);
    exporter->runner = resident_new(&own, &bridge, 0);
    exporter->queues = allocate(exporter->queue_count, sizeof(struct store_queue *));
    for (size_t i = 0; i < exporter->queue_count; i++)
        exporter->queues[i] = store_queue_new(store, names[i]);
    texts_free(names);
    exporter->step = timer_new(loop, step, exporter);
    exporter->alarm = timer_new(loop, wake, exporter);
    exporter->stop_timeout = timer_new(loop, on_slow_handler, exporter);
    on_change(exporter);
    return exporter;
}

void exporter_free(struct failed_exporter *exporter)
{
    if (!exporter)
        return;
    exporter->runner->type->free(exporter->runner);
    for (size_t i = 0; i < exporter->queue_count; i++)
        store_queue_free(exporter->queues[i]);
    free(exporter->queues);
    texts_free(exporter->argv);
    job_free(exporter->job);
    job_free(exporter->late_copy);
    free(exporter->id);
    timer_free(exporter->step);
    timer_free(exporter->alarm);
    timer_free(exporter->stop_timeout);
    free(exporter);
}
