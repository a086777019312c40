#include "worker/pool/pool.h"

#include "base/clock.h"
#include "base/identity.h"
#include "core/daemon/log.h"
#include "core/lease/lease_timing.h"
#include "proto/keys.h"
#include "worker/fetch/fetcher.h"
#include "worker/job/admission.h"
#include "worker/job/job_log.h"
#include "worker/laravel/failed_exporter.h"
#include "worker/laravel/laravel_pool.h"
#include "worker/pool/shutdown.h"
#include "worker/run/one_shot.h"
#include "worker/run/resident.h"

#include <stdlib.h>

enum {
    /* From this many slots on, half are refilled at a time, so Redis works while handlers do. */
    MIN_SLOTS_TO_SPLIT = 16,
    /* A pool that is meant to end gives up after this many failed starts in a row. */
    MAX_FAILED_BOOTS = 3,
};

struct pool {
    const struct pool_context *context;
    const struct pool_settings *settings;
    struct lease_owner holder;
    struct fetcher *fetcher;
    struct runner *one_shot;          /* also for commands, beside resident handlers */
    struct runner *resident;          /* or NULL */
    struct failed_exporter *exporter; /* for a Laravel application, like the next */
    char **bridge_argv;

    size_t busy_count;     /* jobs that are running, or about to */
    size_t occupied_count; /* slots that its predecessor still uses */
    int64_t done_count;    /* towards --max-jobs */
    int64_t *rest_ends_ms; /* a ring, of the slots that --rest keeps empty */
    size_t rest_first;
    size_t rest_count;
    bool has_polled_since_idle;

    int64_t started_ms;
    int64_t start_deadline_ms;
    bool is_paused;
    bool is_stopping;
    bool is_retiring;
    bool was_told_to_stop;
    struct error failure; /* why it stops, if its status is not 0 */
    struct pool_shutdown *shutdown;

    struct timer *step;
    struct timer *wake; /* for a rest, or for the log to catch up */
    struct timer *lifetime;
    struct timer *empty_timer; /* runs from the last job's end, for --stop-when-empty-for */
    struct timer *grace;
};

static void on_change(void *owner)
{
    timer_start_soon(((struct pool *)owner)->step);
}

static struct runner *main_runner(const struct pool *pool)
{
    return pool->resident ? pool->resident : pool->one_shot;
}

static void on_outcome(void *owner, struct job *job, const struct outcome *outcome)
{
    struct pool *pool = owner;
    const struct pool_settings *settings = pool->settings;

    pool->busy_count--;
    pool->done_count += outcome->ending != ENDING_UNSTARTED;
    if (settings->rest_ms > 0 && outcome->ending != ENDING_UNSTARTED) {
        size_t last = (pool->rest_first + pool->rest_count++) % (size_t)settings->concurrency;
        pool->rest_ends_ms[last] = monotonic_ms() + settings->rest_ms + 1;
    }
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
    job->runner->type->allow(job->runner, job);
}

static void on_settled_early(void *owner, struct job *job)
{
    on_allowance(owner, job);
    handler_confirm(job);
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

    if (pool->is_stopping || is_held(pool, now_ms)) {
        on_outcome(pool, job,
                   &(struct outcome){ENDING_UNSTARTED, .text = SPAN("the worker stopped")});
        return;
    }
    job->started_ms = now_ms;
    job->timeout_ms = policy_timeout_ms(&pool->settings->policy, &job->payload);
    job->allowed_until_ms = leases_allowed_until_ms(job);
    job->runner = job_is_command(job) ? pool->one_shot : main_runner(pool);
    job->runner->type->start(job->runner, job);
}

static void on_job(void *owner, struct job *job)
{
    struct pool *pool = owner;
    /* PHP refuses a job itself, but cannot know of a lost worker. */
    bool is_for_php = pool->exporter && !job->problem && !job->lost_worker && !job_is_command(job);
    char *refusal = is_for_php ? NULL : admission_refuse(job, &pool->settings->policy);

    pool->busy_count++;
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

    if (action == SETTLE_AMEND)
        pool->busy_count--;
    else if (job->delivery != DELIVERY_REPORTED)
        job_log_outcome(job, result);
    if (pool->exporter && job_fate(job, result) == STATS_FAILED && !job->verdict.leaves_no_record)
        exporter_wake(pool->exporter);

    /* It may be ready again, have been followed by another, or have made room under a limit. */
    if ((action != SETTLE_DONE && action != SETTLE_FAIL) || job->payload.flow.data ||
        fetcher_is_limited(pool->fetcher))
        fetcher_poll_again(pool->fetcher, job->leases);
}

static bool on_late_success(void *owner, struct job *job)
{
    struct pool *pool = owner;

    if (!pool->exporter || job_is_command(job))
        return false;
    exporter_forget(pool->exporter, job);
    return true;
}

static void on_taken_away(UNUSED void *owner, struct job *job)
{
    job->runner->type->abort(job->runner, job);
}

static void end_rests(struct pool *pool)
{
    while (pool->rest_count > 0 && pool->rest_ends_ms[pool->rest_first] <= monotonic_ms()) {
        pool->rest_first = (pool->rest_first + 1) % (size_t)pool->settings->concurrency;
        pool->rest_count--;
    }
    if (pool->rest_count > 0)
        timer_start_at(pool->wake, pool->rest_ends_ms[pool->rest_first]);
}

/* How many more jobs the pool may hold, whether or not handlers are ready for them. */
static int64_t free_slots(struct pool *pool)
{
    const struct pool_settings *settings = pool->settings;
    int64_t taken = (int64_t)(pool->busy_count + fetcher_expected(pool->fetcher));

    end_rests(pool);
    if (log_is_congested()) {
        timer_start(pool->wake, LOG_CONGESTION_WAIT_MS);
        return 0;
    }
    int64_t slots = settings->concurrency - taken -
                    (int64_t)(pool->rest_count + pool->holder.stuck_count + pool->occupied_count);
    if (settings->max_jobs > 0)
        slots = smaller(slots, settings->max_jobs - pool->done_count - taken);
    return is_held(pool, monotonic_ms()) ? 0 : larger(0, slots);
}

static void fill_slots(struct pool *pool)
{
    struct runner *runner = main_runner(pool);
    int64_t slots = free_slots(pool);
    int64_t expected = (int64_t)fetcher_expected(pool->fetcher);

    if (runner->type->scale) {
        int64_t demand = smaller(slots, fetcher_backlog(pool->fetcher));
        runner->type->scale(runner, (size_t)(demand > 0 ? demand + expected : 0));
    }

    size_t room = runner->type->room(runner);
    int64_t capacity = pool->settings->concurrency;
    if (room < (size_t)capacity)
        capacity = smaller(capacity, (int64_t)(room + pool->busy_count));

    int64_t wanted =
        room < (size_t)(slots + expected) ? larger(0, (int64_t)room - expected) : slots;
    if (capacity >= MIN_SLOTS_TO_SPLIT)
        wanted = smaller(wanted, (capacity + 1) / 2);
    fetcher_ask(pool->fetcher, (size_t)wanted, slots > 0);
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

    if ((settings->max_jobs > 0 && pool->done_count >= settings->max_jobs) ||
        is_out_of_time(pool, monotonic_ms()))
        return !stays_for_takeover(pool);
    bool was_empty_too_long = settings->max_empty_ms > 0 && !timer_is_running(pool->empty_timer);
    if (!(was_empty_too_long || pool_settings_end_when_dry(settings)) || pool->holder.job_count > 0)
        return false;
    if (main_runner(pool)->failed_boots >= MAX_FAILED_BOOTS &&
        main_runner(pool)->process_count == 0) {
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

static void retire_handlers(struct pool *pool)
{
    if (pool->resident)
        pool->resident->type->retire(pool->resident);
}

static void wind_down(struct pool *pool)
{
    fetcher_close(pool->fetcher);
    retire_handlers(pool);
    pool->context->on_winding_down(pool->context->owner);
    if (pool->one_shot->process_count > 0 || main_runner(pool)->process_count > 0)
        return;
    if (pool->is_retiring && !pool->was_told_to_stop && pool->holder.job_count > 0)
        return;
    if (pool->exporter && !exporter_has_finished(pool->exporter))
        return;
    if (!pool->shutdown)
        pool->shutdown = shutdown_new(&pool->holder, pool->fetcher, on_shut_down, pool);
    shutdown_advance(pool->shutdown);
}

/* Runs once in every turn of the loop in which anything changed, so that work is batched. */
static void step(void *owner)
{
    struct pool *pool = owner;

    for (size_t i = 0; i < fetcher_queue_count(pool->fetcher); i++) {
        struct queue_leases *leases = fetcher_leases(pool->fetcher, i);
        leases_flush(leases);
        if (pool->settings->app && !pool->is_stopping)
            fetcher_set_skipped(pool->fetcher, i,
                                resident_skips(pool->resident, leases->hold.queue->name));
    }
    pool->is_stopping = pool->is_stopping || has_reached_limit(pool);
    if (pool->is_stopping)
        wind_down(pool);
    else
        fill_slots(pool);
}

static void begin_stopping(struct pool *pool)
{
    pool->is_stopping = true;
    on_change(pool);
}

static void kill_jobs(void *owner)
{
    struct pool *pool = owner;

    pool->one_shot->type->kill(pool->one_shot);
    if (pool->resident)
        pool->resident->type->kill(pool->resident);
    if (pool->exporter)
        exporter_kill(pool->exporter);
}

static void add_runners(struct pool *pool)
{
    static const struct runner_listener listener = {on_outcome, on_change, on_early_outcome};
    const struct pool_settings *settings = pool->settings;
    const struct runner base = {
        .guards = pool->context->guards, .listener = &listener, .owner = pool};
    const struct one_shot_settings one_shot = {
        .handler = settings->is_resident ? NULL : settings->handler,
        .folder = pool_settings_folder(settings),
        .job_folder = settings->job_folder,
        .allows_commands = settings->allows_commands,
        .memory_bytes =
            settings->memory_bytes ? settings->memory_bytes : settings->memory_kill_bytes,
    };
    struct handler_settings handler = {
        .argv = settings->handler,
        .folder = pool_settings_folder(settings),
        .max_jobs = settings->handler_jobs,
        .max_life_ms = settings->handler_time_ms,
        .memory_bytes = settings->memory_bytes,
        .memory_kill_bytes = settings->memory_kill_bytes,
    };

    pool->one_shot = one_shot_new(&base, &one_shot);
    if (settings->app) {
        pool->bridge_argv = laravel_pool_bridge(settings, laravel_work_mode(settings), &handler);
        pool->exporter = exporter_new(&base, pool->context->store, settings);
    }
    if (settings->is_resident || settings->app)
        pool->resident = resident_new(&base, &handler, (size_t)settings->min_handlers);
}

static void add_fetcher(struct pool *pool)
{
    static const struct leases_listener listener = {on_settled,     start_job,     on_settled_early,
                                                    on_allowance,   on_taken_away, on_change,
                                                    on_late_success};
    const struct pool_settings *settings = pool->settings;
    struct fetcher_settings fetcher = {
        .weights = &settings->weights,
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
    TAILQ_INIT(&pool->holder.settled);
    fetcher.queues = queues;
    pool->fetcher = fetcher_new(&pool->holder, &fetcher, on_job);
    texts_free(queues);
    free(identity);
}

struct pool *pool_start(const struct pool_context *context, const struct pool_settings *settings)
{
    struct event_base *base = guards_base(context->guards);
    struct pool *pool = allocate(1, sizeof *pool);

    *pool = (struct pool){
        .context = context,
        .settings = settings,
        .started_ms = monotonic_ms(),
        .rest_ends_ms =
            allocate(settings->rest_ms ? (size_t)settings->concurrency : 0, sizeof(int64_t)),
        .step = timer_new(base, step, pool),
        .wake = timer_new(base, on_change, pool),
        .lifetime = timer_new(base, on_change, pool),
        .empty_timer = timer_new(base, on_change, pool),
        .grace = timer_new(base, kill_jobs, pool),
    };
    add_runners(pool);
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
    pool->one_shot->type->free(pool->one_shot);
    if (pool->resident)
        pool->resident->type->free(pool->resident);
    exporter_free(pool->exporter);
    texts_free(pool->bridge_argv);
    shutdown_free(pool->shutdown);
    fetcher_free(pool->fetcher);
    timer_free(pool->step);
    timer_free(pool->wake);
    timer_free(pool->lifetime);
    timer_free(pool->empty_timer);
    timer_free(pool->grace);
    free(pool->rest_ends_ms);
    free(pool->holder.name);
    free(pool);
}

void pool_stop(struct pool *pool)
{
    if (pool->was_told_to_stop)
        kill_jobs(pool);
    else if (pool->settings->grace_ms >= 0)
        timer_start(pool->grace, pool->settings->grace_ms);
    if (pool->resident)
        resident_interrupt(pool->resident);
    pool->was_told_to_stop = true;
    begin_stopping(pool);
}

void pool_retire(struct pool *pool)
{
    pool->is_retiring = true;
    begin_stopping(pool);
}

void pool_set_occupied(struct pool *pool, size_t slots)
{
    if (slots != pool->occupied_count)
        on_change(pool);
    pool->occupied_count = slots;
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
    retire_handlers(pool);
    on_change(pool);
}

void pool_recheck_jobs(struct pool *pool)
{
    for (size_t i = 0; i < fetcher_queue_count(pool->fetcher); i++)
        leases_renew_now(fetcher_leases(pool->fetcher, i));
}

size_t pool_busy_count(const struct pool *pool)
{
    return pool->busy_count;
}

int64_t pool_memory(const struct pool *pool)
{
    return pool->one_shot->type->memory(pool->one_shot) +
           (pool->resident ? pool->resident->type->memory(pool->resident) : 0);
}

const char *pool_problem(const struct pool *pool)
{
    const struct runner *runner = main_runner(pool);

    if (runner->failed_boots < MAX_FAILED_BOOTS || pool->busy_count > 0 ||
        (pool->resident ? runner->type->room(runner) > 0 : fetcher_backlog(pool->fetcher) == 0))
        return NULL;
    return "its handler keeps failing to start";
}

void pool_describe_jobs(const struct pool *pool, struct worker_status *worker_status)
{
    worker_status->busy = (int64_t)pool->busy_count;
    worker_status->done = pool->done_count;
    for (size_t i = 0; i < fetcher_queue_count(pool->fetcher); i++)
        leases_describe_jobs(fetcher_leases(pool->fetcher, i), worker_status, monotonic_ms());
}
