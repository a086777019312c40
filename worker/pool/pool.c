#include "worker/pool/pool.h"

#include "base/clock.h"
#include "base/identity.h"
#include "core/lease/lease_timing.h"
#include "proto/keys.h"
#include "worker/job/admission.h"
#include "worker/job/job_log.h"
#include "worker/pool/runners.h"
#include "worker/pool/shutdown.h"
#include "worker/pool/slots.h"

#include <stdlib.h>

enum pool_state {
    POOL_WORKING,
    POOL_FINISHING, /* it has reached a limit of its own */
    POOL_RETIRING,  /* it waits for its jobs and for Redis as long as they need */
    POOL_STOPPING,
};

enum pool_event {
    EVENT_STEP,
    EVENT_RETIRE,
    EVENT_STOP,
    EVENT_COUNT,
};

struct pool {
    const struct pool_context *context;
    const struct pool_settings *settings;
    struct lease_owner holder;
    struct fetcher *fetcher;
    struct runner *runner;
    struct runner *one_shot; /* for commands; it may be `runner` too */

    struct slots slots;
    bool has_polled_since_idle;

    int64_t started_ms;
    int64_t start_deadline_ms;
    bool is_paused;
    enum pool_state state;
    struct error failure; /* why it stops, if its status is not 0 */
    struct pool_shutdown *shutdown;

    struct timer *step;
    struct timer *lifetime;
    struct timer *empty_timer; /* runs from the last job's end, for --stop-when-empty-for */
    struct timer *grace;
};

static void on_change(void *owner)
{
    timer_start_soon(((struct pool *)owner)->step);
}

static void on_outcome(void *owner, struct job *job, const struct outcome *outcome)
{
    struct pool *pool = owner;
    const struct pool_settings *settings = pool->settings;

    slots_release(&pool->slots, outcome->ending != ENDING_UNSTARTED);
    fetcher_count_slot(pool->fetcher, job, -1);
    if (settings->max_empty_ms > 0)
        timer_start(pool->empty_timer, settings->max_empty_ms);
    if (job->outlives_verdict)
        job->duration_ms = monotonic_ms() - job->started_ms;
    else
        job_conclude(job, &settings->policy, outcome);
    leases_settle(job);
    on_change(pool);
}

static void on_early_outcome(void *owner, struct job *job, const struct outcome *outcome)
{
    struct pool *pool = owner;

    if (job->state != JOB_RUNNING)
        return;
    job_conclude(job, &pool->settings->policy, outcome);
    leases_settle_early(job);
    on_change(pool);
}

static void on_allowance(UNUSED void *owner, struct job *job)
{
    int64_t until_ms = leases_allowed_until_ms(job);

    if (until_ms == job->allowed_until_ms)
        return;
    job->allowed_until_ms = until_ms;
    job->runner->type->allow(job);
}

static void on_settled_early(void *owner, struct job *job)
{
    on_allowance(owner, job);
    if (job->runner->type->confirm)
        job->runner->type->confirm(job);
}

static bool is_out_of_time(const struct pool *pool, int64_t now_ms)
{
    int64_t max_time_ms = pool->settings->max_time_ms;

    return max_time_ms > 0 && now_ms - pool->started_ms >= max_time_ms;
}

static bool is_held(const struct pool *pool, int64_t now_ms)
{
    return pool->is_paused || now_ms >= pool->start_deadline_ms || is_out_of_time(pool, now_ms);
}

static void start_job(void *owner, struct job *job)
{
    struct pool *pool = owner;
    int64_t now_ms = monotonic_ms();

    if (pool->state != POOL_WORKING || is_held(pool, now_ms)) {
        on_outcome(pool, job,
                   &(struct outcome){ENDING_UNSTARTED, .text = SPAN("the worker stopped")});
        return;
    }
    /* Only now, as a debounced job that has been replaced must not fail. */
    char *expiry = admission_refuse_if_expired(job);
    if (expiry) {
        on_outcome(pool, job, &(struct outcome){ENDING_REFUSED, .text = span_of(expiry)});
        free(expiry);
        return;
    }
    job->started_ms = now_ms;
    job->timeout_ms = policy_timeout_ms(&pool->settings->policy, &job->payload);
    job->allowed_until_ms = leases_allowed_until_ms(job);
    job->runner = job_is_command(job) ? pool->one_shot : pool->runner;
    job->runner->type->start(job->runner, job);
}

static void on_job(void *owner, struct job *job)
{
    struct pool *pool = owner;
    /* A runner that refuses jobs by itself still cannot know of a lost worker. */
    bool runner_decides = pool->runner->type->checks_tries && !job->problem && !job->lost_worker &&
                          !job_is_command(job);
    char *refusal = runner_decides ? NULL : admission_refuse(job, &pool->settings->policy);

    pool->slots.busy_count++;
    fetcher_count_slot(pool->fetcher, job, 1);
    pool->has_polled_since_idle = false;
    if (refusal) {
        on_outcome(pool, job, &(struct outcome){ENDING_REFUSED, .text = span_of(refusal)});
        free(refusal);
    } else if (job->reference) {
        on_outcome(pool, job,
                   &(struct outcome){ENDING_UNSTARTED, .text = SPAN("its worker was lost")});
    } else if (job_needs_amending(job)) {
        job->verdict.action = SETTLE_AMEND;
        leases_settle(job);
    } else {
        start_job(pool, job);
    }
}

static void on_settled(void *owner, const struct job *job, enum settle_result result)
{
    struct pool *pool = owner;
    enum settle_action action = job->verdict.action;

    if (action == SETTLE_AMEND) {
        pool->slots.busy_count--;
        fetcher_count_slot(pool->fetcher, job, -1);
    } else if (job->delivery != DELIVERY_REPORTED) {
        job_log_outcome(job, result);
    }
    if (pool->runner->type->export_failures && job_fate(job, result) == STATS_FAILED &&
        !job->verdict.leaves_no_record)
        pool->runner->type->export_failures(pool->runner);

    /* It may be ready again, have been followed by another, or have made room under a limit. */
    if ((action != SETTLE_DONE && action != SETTLE_FAIL) || job->payload.flow.data ||
        fetcher_is_limited(pool->fetcher))
        fetcher_poll_again(pool->fetcher, job->leases);
}

static bool on_late_success(void *owner, struct job *job)
{
    struct pool *pool = owner;

    if (!pool->runner->type->forget_failure || job_is_command(job))
        return false;
    pool->runner->type->forget_failure(pool->runner, job);
    return true;
}

static void on_taken_away(UNUSED void *owner, struct job *job)
{
    job->runner->type->abort(job);
}

/*
 * An expired lease must be watched for a while before it is taken over. If every worker left sooner
 * than that, a dead worker's jobs would never come back. So one that has reached its limit stays,
 * taking no jobs, until it has had the time.
 */
static bool stays_for_takeover(struct pool *pool)
{
    int64_t lease_ms = larger(pool->settings->lease_ms, DEFAULT_LEASE_MS);
    int64_t end_ms = pool->started_ms + lease_max_silence_ms(lease_ms) + CONNECT_MS;

    if (monotonic_ms() >= end_ms || !fetcher_awaits_takeover(pool->fetcher, lease_ms))
        return false;
    timer_start_at(pool->lifetime, end_ms);
    return true;
}

static bool has_reached_limit(struct pool *pool)
{
    const struct pool_settings *settings = pool->settings;

    if ((settings->max_jobs > 0 && pool->slots.done_count >= settings->max_jobs) ||
        is_out_of_time(pool, monotonic_ms()))
        return !stays_for_takeover(pool);
    bool was_empty_too_long = settings->max_empty_ms > 0 && !timer_is_running(pool->empty_timer);
    if (!(was_empty_too_long || pool_settings_end_when_dry(settings)) || pool->holder.job_count > 0)
        return false;
    if (pool->runner->failed_boots >= MAX_FAILED_BOOTS && pool->runner->process_count == 0) {
        error_set(&pool->failure, EX_CONFIG, "the handler failed to start %d times in a row",
                  MAX_FAILED_BOOTS);
        return true;
    }

    /* The last jobs may have pushed others. */
    if (!pool->has_polled_since_idle)
        fetcher_poll_again(pool->fetcher, NULL);
    pool->has_polled_since_idle = true;
    return fetcher_is_dry(pool->fetcher, settings->drains);
}

static void on_shut_down(void *owner, const struct error *error)
{
    struct pool *pool = owner;

    if (!error && pool->failure.status)
        error = &pool->failure;
    pool->context->on_end(pool->context->owner, pool, error);
}

static void wind_down(struct pool *pool)
{
    fetcher_close(pool->fetcher);
    if (pool->runner->type->retire)
        pool->runner->type->retire(pool->runner);
    pool->context->on_winding_down(pool->context->owner);
    if (pool->one_shot->process_count > 0 || pool->runner->process_count > 0)
        return;
    if (pool->state == POOL_RETIRING && pool->holder.job_count > 0)
        return;
    if (pool->runner->type->finish && !pool->runner->type->finish(pool->runner))
        return;
    if (!pool->shutdown)
        pool->shutdown = shutdown_new(&pool->holder, on_shut_down, pool);
    shutdown_advance(pool->shutdown);
}

static void work(struct pool *pool)
{
    if (has_reached_limit(pool)) {
        pool->state = POOL_FINISHING;
        wind_down(pool);
    } else {
        slots_fill(&pool->slots, pool->runner, pool->fetcher, pool->holder.stuck_count,
                   is_held(pool, monotonic_ms()));
    }
}

static void kill_jobs(struct pool *pool)
{
    pool->one_shot->type->kill(pool->one_shot);
    if (pool->runner != pool->one_shot)
        pool->runner->type->kill(pool->runner);
}

static void on_grace_over(void *owner)
{
    kill_jobs(owner);
}

static void retire(struct pool *pool)
{
    pool->state = POOL_RETIRING;
}

static void stop(struct pool *pool)
{
    pool->state = POOL_STOPPING;
    if (pool->settings->grace_ms >= 0)
        timer_start(pool->grace, pool->settings->grace_ms);
}

/* The columns are EVENT_STEP, EVENT_RETIRE and EVENT_STOP. */
static void (*const actions[][EVENT_COUNT])(struct pool *) = {
    [POOL_WORKING] = {work, retire, stop},
    [POOL_FINISHING] = {wind_down, retire, stop},
    [POOL_RETIRING] = {wind_down, retire, stop},
    [POOL_STOPPING] = {wind_down, NULL, kill_jobs},
};

static void handle(struct pool *pool, enum pool_event event)
{
    if (actions[pool->state][event])
        actions[pool->state][event](pool);
}

/* Runs once in every turn of the loop in which anything changed, so that requests are shared. */
static void step(void *owner)
{
    struct pool *pool = owner;
    const struct runner *runner = pool->runner;
    size_t i = 0;

    FOR_EACH_QUEUE (leases, &pool->holder) {
        leases_flush(leases);
        if (runner->type->skips && pool->state == POOL_WORKING)
            fetcher_set_skipped(pool->fetcher, i++,
                                runner->type->skips(runner, leases->hold.queue->name));
    }
    handle(pool, EVENT_STEP);
}

static void add_fetcher(struct pool *pool)
{
    static const struct leases_listener listener = {on_settled,     start_job,     on_settled_early,
                                                    on_allowance,   on_taken_away, on_change,
                                                    on_late_success};
    const struct pool_settings *settings = pool->settings;
    struct fetcher_settings fetcher = {
        .declarations = settings->declarations,
        .weights = &settings->weights,
        .min_per_queue = (size_t)settings->min_per_queue,
        .sleep_ms = settings->sleep_ms,
    };
    char **queues = queue_names_split(settings->queues, &fetcher.queue_count);
    char *identity = identity_new();

    pool->holder = (struct lease_owner){
        .base = guards_base(pool->context->guards),
        .store = pool->context->store,
        .name = lease_owner_name(span_of(identity), settings->lease_ms),
        .lease_ms = settings->lease_ms,
        .listener = &listener,
        .owner = pool,
    };
    STAILQ_INIT(&pool->holder.queues);
    TAILQ_INIT(&pool->holder.settled);
    fetcher.queues = queues;
    pool->fetcher = fetcher_new(&pool->holder, &fetcher, on_job);
    texts_free(queues);
    free(identity);
}

struct pool *pool_start(const struct pool_context *context, const struct pool_settings *settings)
{
    static const struct runner_listener listener = {on_outcome, on_change, on_early_outcome};
    struct event_base *base = guards_base(context->guards);
    struct pool *pool = allocate(1, sizeof *pool);
    const struct runner runner = {.guards = context->guards, .listener = &listener, .owner = pool};

    *pool = (struct pool){
        .context = context,
        .settings = settings,
        .slots.settings = settings,
        .started_ms = monotonic_ms(),
        .slots.rest_ends_ms =
            allocate(settings->rest_ms ? (size_t)settings->concurrency : 0, sizeof(int64_t)),
        .step = timer_new(base, step, pool),
        .slots.wake = timer_new(base, on_change, pool),
        .lifetime = timer_new(base, on_change, pool),
        .empty_timer = timer_new(base, on_change, pool),
        .grace = timer_new(base, on_grace_over, pool),
    };
    pool->one_shot = runners_new_one_shot(&runner, settings);
    pool->runner = runners_new_long_lived(&runner, context->store, settings);
    if (!pool->runner)
        pool->runner = pool->one_shot;
    add_fetcher(pool);
    if (settings->max_time_ms > 0)
        timer_start_at(pool->lifetime, pool->started_ms + settings->max_time_ms);
    if (settings->max_empty_ms > 0)
        timer_start(pool->empty_timer, settings->max_empty_ms);
    on_change(pool);
    return pool;
}

void pool_free(struct pool *pool)
{
    if (!pool)
        return;
    if (pool->runner != pool->one_shot)
        pool->runner->type->free(pool->runner);
    pool->one_shot->type->free(pool->one_shot);
    shutdown_free(pool->shutdown);
    fetcher_free(pool->fetcher);
    timer_free(pool->step);
    timer_free(pool->slots.wake);
    timer_free(pool->lifetime);
    timer_free(pool->empty_timer);
    timer_free(pool->grace);
    free(pool->slots.rest_ends_ms);
    free(pool->holder.name);
    free(pool);
}

void pool_stop(struct pool *pool)
{
    handle(pool, EVENT_STOP);
    if (pool->runner->type->interrupt)
        pool->runner->type->interrupt(pool->runner);
    on_change(pool);
}

void pool_retire(struct pool *pool)
{
    handle(pool, EVENT_RETIRE);
    on_change(pool);
}

void pool_set_occupied(struct pool *pool, size_t slots)
{
    if (slots != pool->slots.occupied_count)
        on_change(pool);
    pool->slots.occupied_count = slots;
}

void pool_set_paused(struct pool *pool, bool is_paused)
{
    if (pool->is_paused && !is_paused)
        fetcher_poll_again(pool->fetcher, NULL);
    pool->is_paused = is_paused;
    on_change(pool);
}

void pool_set_start_deadline(struct pool *pool, int64_t end_ms)
{
    if (monotonic_ms() >= pool->start_deadline_ms) {
        fetcher_poll_again(pool->fetcher, NULL);
        on_change(pool);
    }
    pool->start_deadline_ms = end_ms;
}

void pool_replace_handlers(struct pool *pool)
{
    if (pool->runner->type->renew)
        pool->runner->type->renew(pool->runner);
    if (pool->runner->type->retire)
        pool->runner->type->retire(pool->runner);
    on_change(pool);
}

void pool_recheck_jobs(struct pool *pool)
{
    FOR_EACH_QUEUE (leases, &pool->holder)
        leases_renew_now(leases);
}

size_t pool_busy_count(const struct pool *pool)
{
    return pool->slots.busy_count;
}

int64_t pool_memory(const struct pool *pool)
{
    return pool->one_shot->type->memory(pool->one_shot) +
           (pool->runner != pool->one_shot ? pool->runner->type->memory(pool->runner) : 0);
}

const char *pool_problem(const struct pool *pool)
{
    const struct runner *runner = pool->runner;

    if (runner->failed_boots < MAX_FAILED_BOOTS || pool->slots.busy_count > 0 ||
        (runner->type->scale ? runner->type->room(runner) > 0
                             : fetcher_backlog(pool->fetcher) == 0))
        return NULL;
    return "its handler keeps failing to start";
}

void pool_describe_jobs(const struct pool *pool, struct worker_status *worker_status)
{
    worker_status->busy = (int64_t)pool->slots.busy_count;
    worker_status->done = pool->slots.done_count;
    FOR_EACH_QUEUE (leases, &pool->holder)
        leases_describe_jobs(leases, worker_status, monotonic_ms());
}
