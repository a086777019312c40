#include "worker/laravel/failed_exporter.h"

#include "base/clock.h"
#include "core/daemon/log.h"
#include "core/store/failed/failed_export.h"
#include "proto/json/json.h"
#include "proto/keys.h"
#include "worker/laravel/bridge.h"
#include "worker/laravel/bridge_command.h"
#include "worker/laravel/bridge_protocol.h"
#include "worker/lease/late_success.h"
#include "worker/run/resident.h"

#include <stdlib.h>

enum {
    CLAIM_MS = FAILED_EXPORT_MS + 15000,
    /* For what another worker left behind, or the application's store refused. */
    SWEEP_INTERVAL_MS = 30000,
    RETRY_MS = 1000,
    STOP_TIMEOUT_MS = 15000,
};

enum exporter_state {
    EXPORTER_RUNNING,
    EXPORTER_STOPPING,
    EXPORTER_GAVE_UP, /* what is left waits for the next worker */
};

/* How far the sweep has got with one record. */
enum stage {
    STAGE_SEEKING,
    STAGE_FOUND,         /* it is claimed once PHP has booted */
    STAGE_FOUND_FOREIGN, /* it is not for PHP, but is claimed so that the next sweeps pass it by */
    STAGE_CLAIMED,
    STAGE_LOGGED, /* the application has it, so the next call removes it from our store */
};

static const struct {
    bool needs_php;
    int64_t claim_ms; /* for the next call; 0 if that only reads */
} stages[STAGE_LOGGED + 1] = {
    [STAGE_FOUND] = {true, CLAIM_MS},
    [STAGE_FOUND_FOREIGN] = {false, CLAIM_MS},
    [STAGE_CLAIMED] = {true, 0},
};

struct failed_exporter {
    struct runner pool;
    struct runner *runner;
    struct store_queue **queues;
    size_t queue_count;

    size_t current; /* the queue that the sweep has reached; `queue_count` between sweeps */
    int64_t offset;
    bool is_sweep_due;
    enum stage stage;
    struct job *job; /* the claimed record */
    char *id;        /* its id */

    struct job_list late_jobs; /* not ours; linked by `queued` */
    struct job *late_copy;     /* has PHP forget the failure of the first of those */

    struct job_list lock_holders; /* copies of jobs that died with locks */

    enum exporter_state state;
    enum {
        AWAITING_NOTHING,
        AWAITING_REDIS,
        AWAITING_PHP
    } awaiting;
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

/* Makes a job that PHP only records. Returns NULL if the payload is not the application's. */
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

    if (!job)
        return NULL;

    json_t *summary = json_parse(record->summary);
    struct span reason = json_get_text(summary, "reason");
    /* The hooks may be what ended the last try, so they get only one. */
    bool is_repeat = record->claim_count > 1 && !span_starts_with(reason, SPAN(BRIDGE_NOT_LOGGED));
    job->cause = text_format("%s%.*s", is_repeat ? BRIDGE_NOT_LOGGED : "", SPAN_ARGS(reason));
    json_decref(summary);
    return job;
}

static enum stage take_record(struct failed_exporter *exporter,
                              const struct failed_export_step *record)
{
    struct job *job = job_of(exporter, record);

    if (stages[exporter->stage].claim_ms == 0) {
        enum stage stage = job ? STAGE_FOUND : STAGE_FOUND_FOREIGN;
        job_free(job);
        return stage;
    }
    exporter->job = job;
    exporter->id = job ? span_copy(record->id) : NULL;
    return job ? STAGE_CLAIMED : STAGE_SEEKING;
}

static void give_up_if_stopping(struct failed_exporter *exporter)
{
    if (exporter->state == EXPORTER_STOPPING)
        exporter->state = EXPORTER_GAVE_UP;
}

static void on_reply(void *owner, struct redis_result *result)
{
    struct failed_exporter *exporter = owner;
    struct failed_export_step record = failed_export_read(result->reply);

    exporter->awaiting = AWAITING_NOTHING;
    on_change(exporter);
    if (result->outcome != REDIS_ANSWERED) {
        give_up_if_stopping(exporter);
        timer_start(exporter->alarm,
                    result->outcome == REDIS_REFUSED ? SWEEP_INTERVAL_MS : RETRY_MS);
        return;
    }
    free(exporter->id);
    exporter->id = NULL;
    exporter->offset = record.offset;
    exporter->current += record.is_at_end;
    exporter->stage = record.id.data ? take_record(exporter, &record) : STAGE_SEEKING;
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

static bool lacks_php(const struct failed_exporter *exporter)
{
    return exporter->state == EXPORTER_GAVE_UP ||
           exporter->runner->failed_boots >= MAX_FAILED_BOOTS;
}

static void serve_late_job(struct failed_exporter *exporter)
{
    const struct job *late = TAILQ_FIRST(&exporter->late_jobs);
    struct runner *runner = exporter->runner;

    if (lacks_php(exporter)) {
        answer_late_job(exporter, false);
    } else if (runner->type->room(runner) == 0) {
        runner->type->scale(runner, 1);
    } else {
        exporter->late_copy = export_job_new(late->queue, late->payload.text);
        exporter->late_copy->cause =
            text_format(BRIDGE_DONE_LATE "%.*s", SPAN_ARGS(late->lease.text));
        exporter->awaiting = AWAITING_PHP;
        runner->type->start(runner, exporter->late_copy);
    }
}

void exporter_free_locks(struct failed_exporter *exporter, const struct job *job)
{
    struct job *copy = export_job_new(job->queue, job->payload.text);

    /* To the copy, the job's own lease is a dead one, and so is marked in its payload. */
    copy->cause = span_copy(SPAN(BRIDGE_LEFT_LOCKS));
    TAILQ_INSERT_TAIL(&exporter->lock_holders, copy, queued);
    on_change(exporter);
}

static void drop_lock_holder(struct failed_exporter *exporter)
{
    struct job *job = TAILQ_FIRST(&exporter->lock_holders);

    TAILQ_REMOVE(&exporter->lock_holders, job, queued);
    job_free(job);
}

static void serve_lock_holder(struct failed_exporter *exporter)
{
    struct runner *runner = exporter->runner;

    if (lacks_php(exporter)) {
        drop_lock_holder(exporter);
        on_change(exporter);
    } else if (runner->type->room(runner) == 0) {
        runner->type->scale(runner, 1);
    } else {
        exporter->awaiting = AWAITING_PHP;
        runner->type->start(runner, TAILQ_FIRST(&exporter->lock_holders));
    }
}

static void on_outcome(void *owner, struct job *job, const struct outcome *outcome)
{
    struct failed_exporter *exporter = owner;

    exporter->awaiting = AWAITING_NOTHING;
    if (job == TAILQ_FIRST(&exporter->lock_holders)) {
        drop_lock_holder(exporter);
        on_change(exporter);
        return;
    }
    if (job == exporter->late_copy) {
        answer_late_job(exporter, outcome->ending == ENDING_DONE);
        return;
    }
    exporter->stage =
        outcome->ending == ENDING_FAIL && outcome->is_judged ? STAGE_LOGGED : STAGE_SEEKING;
    if (exporter->stage != STAGE_LOGGED)
        log_warning("the application has not recorded the failure of %s, so it stays in our "
                    "store (`queue-ctl failed`) until a later try works: %.*s",
                    exporter->id, SPAN_ARGS(outcome->text));
    job_free(job);
    exporter->job = NULL;
    on_change(exporter);
}

static void sweep(struct failed_exporter *exporter)
{
    struct runner *runner = exporter->runner;

    if (stages[exporter->stage].needs_php && runner->type->room(runner) == 0) {
        runner->type->scale(runner, 1);
    } else if (exporter->stage == STAGE_CLAIMED) {
        exporter->awaiting = AWAITING_PHP;
        runner->type->start(runner, exporter->job);
    } else {
        const struct store_queue *queue = exporter->queues[exporter->current];
        struct span logged_id = exporter->stage == STAGE_LOGGED ? span_of(exporter->id) : NO_SPAN;

        exporter->awaiting = AWAITING_REDIS;
        redis_send(queue->store->redis,
                   failed_export_request(queue, logged_id, exporter->offset,
                                         stages[exporter->stage].claim_ms),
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

    runner_announce(&exporter->pool);
    if (exporter->runner->failed_boots > 0)
        give_up_if_stopping(exporter);
    if (exporter->awaiting != AWAITING_NOTHING)
        return;
    if (!TAILQ_EMPTY(&exporter->lock_holders)) {
        serve_lock_holder(exporter);
        return;
    }
    if (!TAILQ_EMPTY(&exporter->late_jobs)) {
        serve_late_job(exporter);
        return;
    }
    if (!is_sweeping(exporter) && exporter->is_sweep_due) {
        exporter->is_sweep_due = false;
        exporter->current = 0;
    }

    if (!is_sweeping(exporter) || exporter->state == EXPORTER_GAVE_UP) {
        exporter->runner->type->retire(exporter->runner);
        if (!timer_is_running(exporter->alarm) && exporter->state == EXPORTER_RUNNING)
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
    exporter->state = EXPORTER_GAVE_UP;
    exporter->runner->type->kill(exporter->runner);
    on_change(exporter);
}

static void on_stop_timeout(void *owner)
{
    exporter_kill(owner);
}

bool exporter_finish(struct failed_exporter *exporter)
{
    if (exporter->state == EXPORTER_RUNNING) {
        bool is_retrying = is_sweeping(exporter) && timer_is_running(exporter->alarm);
        exporter->state = is_retrying ? EXPORTER_GAVE_UP : EXPORTER_STOPPING;
        timer_stop(exporter->alarm);
        timer_start(exporter->stop_timeout, STOP_TIMEOUT_MS);
        on_change(exporter);
    }
    return exporter->runner->process_count == 0 && exporter->awaiting != AWAITING_REDIS &&
           TAILQ_EMPTY(&exporter->late_jobs) && TAILQ_EMPTY(&exporter->lock_holders) &&
           (exporter->state == EXPORTER_GAVE_UP ||
            !(is_sweeping(exporter) || exporter->is_sweep_due));
}

struct failed_exporter *exporter_new(const struct runner *base, struct store *store,
                                     const struct pool_settings *settings)
{
    static const struct runner_listener listener = {.on_outcome = on_outcome,
                                                    .on_change = on_change};
    struct event_base *loop = guards_base(base->guards);
    struct failed_exporter *exporter = allocate(1, sizeof *exporter);
    const struct runner own = {.guards = base->guards, .listener = &listener, .owner = exporter};
    struct handler_settings bridge = {.launcher = bridge_launcher_new(settings, "export", NULL),
                                      .protocol = &bridge_protocol,
                                      .linger_ms = settings->policy.timeout_ms};
    char **names = queue_names_split(settings->queues, &exporter->queue_count);

    exporter->pool = *base;
    TAILQ_INIT(&exporter->late_jobs);
    TAILQ_INIT(&exporter->lock_holders);
    exporter->runner = resident_init(allocate(1, sizeof(struct resident)), &own, &bridge, 0);
    exporter->queues = allocate(exporter->queue_count, sizeof(struct store_queue *));
    for (size_t i = 0; i < exporter->queue_count; i++)
        exporter->queues[i] = store_queue_new(store, names[i]);
    texts_free(names);
    exporter->step = timer_new(loop, step, exporter);
    exporter->alarm = timer_new(loop, wake, exporter);
    exporter->stop_timeout = timer_new(loop, on_stop_timeout, exporter);
    on_change(exporter);
    return exporter;
}

void exporter_free(struct failed_exporter *exporter)
{
    exporter->runner->type->free(exporter->runner);
    for (size_t i = 0; i < exporter->queue_count; i++)
        store_queue_free(exporter->queues[i]);
    free(exporter->queues);
    job_free(exporter->job);
    job_free(exporter->late_copy);
    while (!TAILQ_EMPTY(&exporter->lock_holders))
        drop_lock_holder(exporter);
    free(exporter->id);
    timer_free(exporter->step);
    timer_free(exporter->alarm);
    timer_free(exporter->stop_timeout);
    free(exporter);
}
