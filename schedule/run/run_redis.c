#include "schedule/run/run_redis.h"

#include "base/identity.h"
#include "core/daemon/log.h"
#include "core/store/fleet/fleet.h"
#include "core/store/queue/push/push.h"
#include "schedule/run/boot.h"
#include "schedule/sources/task_job.h"

#include <inttypes.h>
#include <stdlib.h>

static void send_request(struct run *run, struct redis_request *request, redis_callback *callback)
{
    redis_send(run->context->store->redis, request, callback, run);
}

static void retry_or_miss(struct run *run, const char *problem, int64_t wait_ms)
{
    if (run->shutdown == SHUTDOWN_NONE && monotonic_ms() + wait_ms < run->deadline_ms)
        timer_start(run->step, wait_ms);
    else if (run->shutdown != SHUTDOWN_NONE && !run->is_committed)
        run_go_to(run, run->stage);
    else
        run_end_unstarted(run, TASK_MISSED, HISTORY_KEEP_ONCE, text_copy(problem));
}

/* If Redis did not answer, the stage is tried again later or the instant is missed. */
static bool is_answered(struct run *run, const struct redis_result *result)
{
    struct error error;

    outage_note(&run->context->outage, result);
    if (redis_result_check(result, &error) == 0)
        return true;
    retry_or_miss(run, error.message, OUTAGE_RETRY_MS);
    return false;
}

/* A task of every host that needs Redis anyway claims too, as a host may have two schedulers. */
static bool needs_claim(const struct run *run)
{
    const struct task *task = run->task;

    return run->spec.instant && (task->is_on_one_server || task->is_without_overlapping ||
                                 task->job || task->runs_at_boot || run->spec.claims_for_host);
}

static char *claim_scope(const struct run *run)
{
    return task_scope(run->task->name, run->task->is_on_one_server ? NULL : identity_host());
}

static void hold_back(struct run *run, const char *reason)
{
    run->spec.task->was_held_back = true;
    run_end_unstarted(run, TASK_SKIPPED, HISTORY_KEEP_ONCE, text_copy(reason));
}

/* A task that needs nothing else of Redis does without it, and goes by what it last heard. */
static bool has_heard(struct run *run, const struct redis_result *result)
{
    if (needs_claim(run))
        return is_answered(run, result);
    if (outage_note(&run->context->outage, result))
        return true;
    if (run->task->was_held_back)
        hold_back(run, "it was held back when Redis last answered");
    else
        run_go_to(run, STAGE_WHEN);
    return false;
}

static void on_orders(void *owner, struct redis_result *result)
{
    struct run *run = owner;

    if (!has_heard(run, result))
        return;
    if (fleet_orders_read(result->reply).down)
        hold_back(run, "maintenance mode is on");
    else
        run_advance(run);
}

void run_ask_about_maintenance(struct run *run)
{
    if (run->task->runs_in_maintenance)
        run_advance(run);
    else
        send_request(run, fleet_orders_request(run->context->store), on_orders);
}

static void on_control(void *owner, struct redis_result *result)
{
    struct run *run = owner;

    if (!has_heard(run, result))
        return;

    struct schedule_control control = schedule_ops_read_control(result->reply);
    run->spec.task->was_held_back = false;
    if (control.is_task_paused)
        hold_back(run, "it is paused");
    else if (control.is_all_paused && !run->task->runs_when_paused)
        hold_back(run, "the schedule is paused");
    else if (run->spec.is_interruptible && control.interruption != run->spec.interruption)
        run_end_unstarted(run, TASK_SKIPPED, HISTORY_LOG_ONLY,
                          text_copy("this minute was interrupted"));
    else
        run_advance(run);
}

void run_ask_about_pause(struct run *run)
{
    send_request(run, schedule_ops_control(run->context->store, run->task->name), on_control);
}

/* This wait is our own choice, so it makes no instant too late unless the next one comes. */
static void wait_for_holder(struct run *run, const char *reason)
{
    if (!run->has_waited_for_holder) {
        int64_t wait_ms = lease_max_silence_ms(LOCK_LEASE_MS) + LEASE_WATCH_INTERVAL_MS;
        int64_t next =
            run->spec.instant ? timing_next(&run->task->timing, run->spec.instant) : NEVER;

        if (next != NEVER)
            wait_ms = smaller(wait_ms, next * 1000 - unix_ms());
        run->deadline_ms = larger(run->deadline_ms, monotonic_ms() + wait_ms);
        run->has_waited_for_holder = true;
        if (!run->spec.instant)
            log_info("%s: waiting a few seconds: %s", run->task->name, reason);
    }
    /* Nobody else would run a claimed instant, so a first signal to stop does not end the wait. */
    if (run->shutdown == SHUTDOWN_WITHDRAWN && monotonic_ms() < run->deadline_ms)
        timer_start(run->step, LOCK_RETRY_MS);
    else
        retry_or_miss(run, reason, LOCK_RETRY_MS);
}

static void on_lock_answer(void *owner, enum lock_answer answer, const char *detail)
{
    struct run *run = owner;

    if (answer == LOCK_WON) {
        if (detail && run->stage == STAGE_LOCK)
            run->start_note = text_format(
                "its lock had lapsed, as %s was killed, frozen or cut off from Redis", detail);
        run_advance(run);
    } else if (answer == LOCK_UNSETTLED) {
        wait_for_holder(run, detail);
    } else if (answer == LOCK_UNREACHABLE) {
        retry_or_miss(run, detail, LOCK_RETRY_MS);
    } else if (run->stage == STAGE_LOCK) {
        run_end_unstarted(run, TASK_SKIPPED, HISTORY_KEEP,
                          text_format("its lock is held by %s", detail));
        run_go_to(run, STAGE_ON_OVERLAP);
    } else {
        run->deadline_ms = monotonic_ms() + run->spec.timeout_ms + LOCK_RETRY_MS;
        timer_start(run->step, LOCK_RETRY_MS);
    }
}

static void on_lock_lost(void *owner, const char *reason)
{
    run_stop_for(owner, reason);
}

static void on_lock_notice(void *owner, const char *text)
{
    const struct run *run = owner;
    log_warning("%s: %s", run->task->name, text);
}

/* Hosts come to this instant one at a time, so each finds it run before it starts later tasks. */
void run_take_order_lock(struct run *run)
{
    static const struct lock_listener listener = {.on_answer = on_lock_answer};

    if (!run->is_awaited || !run->task->is_on_one_server) {
        run_advance(run);
        return;
    }
    char *scope = text_format("%s@@%" PRId64, run->task->name, run->spec.instant);
    if (!run->order_lock)
        run->order_lock = lock_new(run->context, scope, LOCK_ANY_HOST, &listener, run);
    free(scope);
    lock_try(run->order_lock);
}

static void yield_to(struct run *run, struct span claimant)
{
    run_end_unstarted(run, TASK_SKIPPED, HISTORY_LOG_ONLY,
                      claimant.size
                          ? text_format("claimed by %.*s", SPAN_ARGS(holder_process(claimant)))
                          : text_copy("other schedulers are far past this instant"));
}

/*
 * A job's instant is claimed for its queue, which shuts out only a scheduler whose file names
 * another. The rest all go on to the push, which has a claim of its own, so a death here loses
 * nothing.
 */
static const char *claim_owner(const struct run *run)
{
    return run->task->job ? run->task->job->claimant : run->claimant;
}

/* Schedulers of another Redis or prefix may have the same line, and each runs it. */
static bool is_first_since_boot(const struct run *run)
{
    const struct store *store = run->context->store;
    char *task =
        text_format("%s %s %s", run->task->name, redis_display(store->redis), store->prefix);
    bool is_first = boot_note_run(task);

    free(task);
    return is_first;
}

static void on_claim(void *owner, struct redis_result *result)
{
    struct run *run = owner;

    if (!is_answered(run, result))
        return;
    if (!span_equals(reply_span(result->reply), span_of(claim_owner(run))))
        yield_to(run, reply_span(result->reply));
    else if (run->task->runs_at_boot && !is_first_since_boot(run))
        run_end_unstarted(run, TASK_SKIPPED, HISTORY_LOG_ONLY,
                          text_copy("it has run since this boot"));
    else
        run_advance(run);
}

void run_claim(struct run *run)
{
    run->is_committed = true;
    if (!needs_claim(run)) {
        run_advance(run);
        return;
    }
    struct store *store = run->context->store;
    char *scope = claim_scope(run), *boot = run->task->runs_at_boot ? boot_identity() : NULL;
    send_request(run,
                 boot ? schedule_ops_claim_boot(store, scope, boot, claim_owner(run))
                      : schedule_ops_claim(store, scope, run->spec.instant, claim_owner(run)),
                 on_claim);
    free(boot);
    free(scope);
}

void run_take_lock(struct run *run)
{
    static const struct lock_listener listener = {on_lock_answer, on_lock_lost, on_lock_notice};

    if (!run->task->is_without_overlapping || run->task->job) {
        run_advance(run);
        return;
    }
    if (!run->lock)
        run->lock =
            lock_new(run->context, run->task->lock_scope ? run->task->lock_scope : run->task->scope,
                     run->task->is_per_host ? LOCK_THIS_HOST : LOCK_ANY_HOST, &listener, run);
    lock_try(run->lock);
}

static void on_pushed(void *owner, struct redis_result *result)
{
    struct run *run = owner;

    if (!is_answered(run, result))
        return;
    if (push_must_repeat(result->reply)) {
        run_push_job(run);
        return;
    }

    struct claimed_push push = push_read_claimed(result->reply);
    if (!span_equals(push.owner, span_of(run->claimant)))
        yield_to(run, push.owner);
    else if (push.is_duplicate)
        run_end_unstarted(run, TASK_SKIPPED, HISTORY_KEEP,
                          text_format("job %.*s is still waiting or running", SPAN_ARGS(push.id)));
    else
        run_conclude(run, TASK_PUSHED, 0, text_format("job %.*s", SPAN_ARGS(push.id)));
}

/* Every push has a claim, so that it can be sent again after a lost reply. */
void run_push_job(struct run *run)
{
    char *scope = run->spec.instant ? claim_scope(run) : task_scope(run->task->name, run->claimant);
    struct error error;
    struct redis_request *request = task_job_request(run->task, run->context->store, scope,
                                                     run->spec.instant, run->claimant, &error);

    free(scope);
    if (request)
        send_request(run, request, on_pushed);
    else
        run_conclude(run, TASK_FAILED, error.status, text_copy(error.message));
}
