#include "worker/laravel/failed_exporter.h"

#include "base/clock.h"
#include "core/daemon/log.h"
#include "core/store/failed/failed_export.h"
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
    STOP_PATIENCE_MS = 15000,
    MAX_FAILED_BOOTS = 3, /* for a late success to wait for */
};

struct clerk {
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

    struct job_list late_jobs; /* not ours; linked by `batched` */
    struct job *errand;        /* has PHP forget the failure of the first of those */

    bool is_stopping;
    bool has_given_up;
    struct timer *step;
    struct timer *alarm;
    struct timer *stop_patience;
};

static void on_change(void *owner)
{
    timer_start_soon(((struct clerk *)owner)->step);
}

static void wake(void *owner)
{
    clerk_wake(owner);
}

/* A job for PHP to do its books on, and not to run. NULL for what is none of the application's. */
static struct job *errand_new(const char *queue, struct span payload)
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
static struct job *job_of(const struct clerk *clerk, const struct failed_export_step *record)
{
    struct job *job = errand_new(clerk->queues[clerk->current]->name, record->payload);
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

static void take_record(struct clerk *clerk, const struct failed_export_step *record)
{
    struct job *job = job_of(clerk, record);

    if (job && clerk->is_claiming) {
        clerk->job = job;
        clerk->id = span_copy(record->id);
        job = NULL;
    }
    /* One that is not for PHP is claimed too, so that the next sweeps pass it by. */
    clerk->is_claiming = !clerk->is_claiming;
    clerk->needs_php = job;
    job_free(job);
}

static void on_reply(void *owner, struct redis_result *result)
{
    struct clerk *clerk = owner;
    struct failed_export_step record = failed_export_read(result->reply);

    clerk->is_calling = false;
    on_change(clerk);
    if (result->outcome != REDIS_ANSWERED) {
        clerk->has_given_up |= clerk->is_stopping;
        timer_start(clerk->alarm, result->outcome == REDIS_REFUSED ? SWEEP_INTERVAL_MS : RETRY_MS);
        return;
    }
    free(clerk->id);
    clerk->id = NULL;
    clerk->is_logged = false;
    clerk->offset = record.offset;
    clerk->current += record.is_at_end;
    if (record.id.data)
        take_record(clerk, &record);
    else
        clerk->is_claiming = clerk->needs_php = false;
}

void clerk_forget(struct clerk *clerk, struct job *job)
{
    TAILQ_INSERT_TAIL(&clerk->late_jobs, job, batched);
    on_change(clerk);
}

static void answer_late_job(struct clerk *clerk, bool is_forgotten)
{
    struct job *job = TAILQ_FIRST(&clerk->late_jobs);

    TAILQ_REMOVE(&clerk->late_jobs, job, batched);
    job_free(clerk->errand);
    clerk->errand = NULL;
    custody_note_forgotten(job, is_forgotten);
    on_change(clerk);
}

static void serve_late_job(struct clerk *clerk)
{
    const struct job *late = TAILQ_FIRST(&clerk->late_jobs);
    struct runner *runner = clerk->runner;

    if (clerk->has_given_up || runner->failed_boots >= MAX_FAILED_BOOTS) {
        answer_late_job(clerk, false);
    } else if (runner->type->room(runner) == 0) {
        runner->type->scale(runner, 1);
    } else {
        clerk->errand = errand_new(late->queue, late->payload.text);
        clerk->errand->cause = text_format(BRIDGE_DONE_LATE "%.*s", SPAN_ARGS(late->lease.text));
        runner->type->start(runner, clerk->errand);
    }
}

static void on_outcome(void *owner, struct job *job, const struct outcome *outcome)
{
    struct clerk *clerk = owner;

    if (job == clerk->errand) {
        answer_late_job(clerk, outcome->ending == ENDING_DONE);
        return;
    }
    clerk->is_logged = outcome->ending == ENDING_FAIL && outcome->is_judged;
    if (!clerk->is_logged)
        log_warning("the application has not recorded the failure of %s, so it stays in our "
                    "store (`queue-ctl failed`) until a later try works: %.*s",
                    clerk->id, SPAN_ARGS(outcome->text));
    job_free(job);
    clerk->job = NULL;
    clerk->has_started_job = false;
    on_change(clerk);
}

static void sweep(struct clerk *clerk)
{
    struct runner *runner = clerk->runner;

    if ((clerk->needs_php || clerk->job) && runner->type->room(runner) == 0) {
        runner->type->scale(runner, 1);
    } else if (clerk->job) {
        clerk->has_started_job = true;
        runner->type->start(runner, clerk->job);
    } else {
        const struct store_queue *queue = clerk->queues[clerk->current];
        struct span handed_id = clerk->is_logged ? span_of(clerk->id) : NO_SPAN;

        clerk->is_calling = true;
        redis_send(queue->store->redis,
                   failed_export_request(queue, handed_id, clerk->offset,
                                         clerk->is_claiming ? CLAIM_MS : 0),
                   on_reply, clerk);
    }
}

static bool is_sweeping(const struct clerk *clerk)
{
    return clerk->current < clerk->queue_count;
}

static void step(void *owner)
{
    struct clerk *clerk = owner;

    clerk->pool.listener->on_change(clerk->pool.owner);
    clerk->has_given_up |= clerk->is_stopping && clerk->runner->failed_boots > 0;
    if (clerk->is_calling || clerk->has_started_job || clerk->errand)
        return;
    if (!TAILQ_EMPTY(&clerk->late_jobs)) {
        serve_late_job(clerk);
        return;
    }
    if (!is_sweeping(clerk) && clerk->is_sweep_due) {
        clerk->is_sweep_due = false;
        clerk->current = 0;
    }

    if (!is_sweeping(clerk) || clerk->has_given_up) {
        clerk->runner->type->retire(clerk->runner);
        if (!timer_is_running(clerk->alarm) && !clerk->is_stopping)
            timer_start(clerk->alarm, SWEEP_INTERVAL_MS);
    } else if (!timer_is_running(clerk->alarm)) {
        sweep(clerk);
    }
}

void clerk_wake(struct clerk *clerk)
{
    clerk->is_sweep_due = true;
    timer_stop(clerk->alarm);
    on_change(clerk);
}

void clerk_kill(struct clerk *clerk)
{
    clerk->has_given_up = true;
    clerk->runner->type->kill(clerk->runner);
    on_change(clerk);
}

static void lose_patience(void *owner)
{
    clerk_kill(owner);
}

bool clerk_has_finished(struct clerk *clerk)
{
    if (!clerk->is_stopping) {
        clerk->is_stopping = true;
        clerk->has_given_up |= is_sweeping(clerk) && timer_is_running(clerk->alarm);
        timer_stop(clerk->alarm);
        timer_start(clerk->stop_patience, STOP_PATIENCE_MS);
        on_change(clerk);
    }
    return clerk->runner->process_count == 0 && !clerk->is_calling &&
           TAILQ_EMPTY(&clerk->late_jobs) &&
           (clerk->has_given_up || !(is_sweeping(clerk) || clerk->is_sweep_due));
}

struct clerk *clerk_new(const struct runner *base, struct store *store,
                        const struct pool_settings *settings)
{
    static const struct runner_listener listener = {.on_outcome = on_outcome,
                                                    .on_change = on_change};
    struct event_base *loop = guards_base(base->guards);
    struct clerk *clerk = allocate(1, sizeof *clerk);
    const struct runner own = {.guards = base->guards, .listener = &listener, .owner = clerk};
    struct handler_settings bridge = {.memory_kill_bytes = settings->memory_kill_bytes};
    char **names = queue_names_split(settings->queues, &clerk->queue_count);

    clerk->pool = *base;
    TAILQ_INIT(&clerk->late_jobs);
    clerk->argv = laravel_pool_bridge(settings, "clerk", &bridge);
    clerk->runner = resident_new(&own, &bridge, 0);
    clerk->queues = allocate(clerk->queue_count, sizeof(struct store_queue *));
    for (size_t i = 0; i < clerk->queue_count; i++)
        clerk->queues[i] = store_queue_new(store, names[i]);
    texts_free(names);
    clerk->step = timer_new(loop, step, clerk);
    clerk->alarm = timer_new(loop, wake, clerk);
    clerk->stop_patience = timer_new(loop, lose_patience, clerk);
    on_change(clerk);
    return clerk;
}

void clerk_free(struct clerk *clerk)
{
    if (!clerk)
        return;
    clerk->runner->type->free(clerk->runner);
    for (size_t i = 0; i < clerk->queue_count; i++)
        store_queue_free(clerk->queues[i]);
    free(clerk->queues);
    texts_free(clerk->argv);
    job_free(clerk->job);
    job_free(clerk->errand);
    free(clerk->id);
    timer_free(clerk->step);
    timer_free(clerk->alarm);
    timer_free(clerk->stop_patience);
    free(clerk);
}
