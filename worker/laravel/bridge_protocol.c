#include "worker/laravel/bridge_protocol.h"

#include "base/clock.h"
#include "core/laravel/release.h"
#include "proto/json/value.h"
#include "worker/laravel/bridge.h"
#include "worker/lease/held_jobs.h"

#include <signal.h>
#include <stdlib.h>

/* PHP's own alarm goes first, and then the hooks of the job that it failed need time. */
enum {
    ALARM_MS = 1000,
    HOOKS_MS = 10000,
};

/* The flags of an assignment. */
enum {
    NEEDS_OUR_ALARM = 1, /* it may be suspended, and PHP's own alarm would count that time */
    WANTS_CONFIRMATION = 2,
    WANTS_INTERRUPTION = 4,
    IS_INTERRUPTED = 8, /* the worker was told to stop */
};

static int64_t add_job(struct assignment *assignment, struct buffer *line)
{
    const struct job *job = assignment->job;

    if (job->allowed_until_ms != NEVER) {
        assignment->flags |= NEEDS_OUR_ALARM;
        buffer_add(line, SPAN(",\"suspendable\":true"));
    }
    if (job->cause) {
        buffer_add(line, SPAN(",\"failure\":"));
        value_add_string(line, span_of(job->cause));
    } else {
        buffer_add(line, SPAN(",\"lease\":"));
        value_add_string(line, job->lease.text);
    }
    /* The application may store the payload, so it gets the marks of lost leases too. */
    buffer_add(line, SPAN(",\"payload\":"));
    job_add_payload(job, line, false);
    return assignment->flags & NEEDS_OUR_ALARM ? 0 : ALARM_MS;
}

static int64_t on_timeout(struct assignment *assignment)
{
    if (!(assignment->flags & NEEDS_OUR_ALARM))
        return 0;
    process_signal(assignment->handler->process, SIGALRM);
    return ALARM_MS;
}

static void keep_fallback(struct assignment *assignment, const struct outcome *fallback)
{
    const struct runner *runner = assignment->handler->runner;
    bool is_failing = fallback->ending == ENDING_FAIL && assignment->fallback.ending != ENDING_FAIL;

    if (is_failing && assignment->timeout)
        handler_start_timeout(assignment, assignment->job->timeout_ms + HOOKS_MS);
    free(assignment->fallback_text);
    assignment->fallback_text = span_copy(fallback->text);
    assignment->fallback = *fallback;
    assignment->fallback.text = span_of(assignment->fallback_text);
    if (bridge_outcome_is_final(fallback) && runner->listener->on_early_outcome)
        runner->listener->on_early_outcome(runner->owner, assignment->job, fallback);
}

void bridge_confirm(struct job *job)
{
    struct assignment *assignment = job->run;

    if (assignment->flags & WANTS_CONFIRMATION && job->state == JOB_SETTLED) {
        assignment->flags ^= WANTS_CONFIRMATION;
        buffer_add_byte(stream_output(process_channel(assignment->handler->process)), '\n');
    }
}

void bridge_interrupt(struct handler *handler)
{
    struct assignment *assignment = TAILQ_FIRST(&handler->assignments);

    if (!assignment)
        return;
    assignment->flags |= IS_INTERRUPTED;
    if (assignment->flags & WANTS_INTERRUPTION) {
        assignment->flags ^= WANTS_INTERRUPTION;
        process_signal(handler->process, SIGTERM);
    }
}

/* PHP has cancelled its own alarm, so ours takes over, unless a failure's hooks have the time. */
static void take_over_alarm(struct assignment *assignment)
{
    const struct job *job = assignment->job;
    int64_t left_ms = job->started_ms + job->timeout_ms - monotonic_ms();

    if (assignment->flags & NEEDS_OUR_ALARM || assignment->fallback.ending == ENDING_FAIL)
        return;
    assignment->flags |= NEEDS_OUR_ALARM;
    if (assignment->timeout)
        handler_start_timeout(assignment, larger(0, left_ms));
}

static void note_locks(struct assignment *assignment, const struct bridge_line *line)
{
    assignment->job->holds_locks = line->verb == BRIDGE_LOCKED;
    assignment->least_delay_ms = line->outcome.delay_ms;
    take_over_alarm(assignment);
    leases_announce_allowance(assignment->job);
}

/* Laravel counts a crash as an exception by itself, for a job that asks for that. */
static void on_death(struct assignment *assignment, struct outcome *outcome)
{
    struct runner *runner = assignment->handler->runner;

    outcome->is_no_exception = outcome->ending == ENDING_ERROR && !outcome->is_judged;
    outcome->delay_ms = larger(outcome->delay_ms, assignment->least_delay_ms);
    if (assignment->job->holds_locks)
        runner->type->free_locks(runner, assignment->job);
}

static bool take_line(struct handler *handler, struct span text)
{
    struct bridge_line line;

    if (!bridge_line_parse(text, &line))
        return false;

    struct assignment *assignment = handler_find(handler, line.tag);
    if (line.verb == BRIDGE_WAIT) {
        handler->readiness =
            handler_has_booted(handler) ? HANDLER_WAITING : HANDLER_BOOTING_AND_WAITING;
    } else if (line.verb == BRIDGE_SKIP) {
        free(handler->skipped_queues);
        handler->skipped_queues = span_copy(line.queues);
        runner_announce(handler->runner);
    } else if (line.verb == BRIDGE_STALE) {
        handler_outdate(handler);
    } else if (line.verb == BRIDGE_RESTART) {
        release_note_restart();
    } else if (!assignment) {
        return false;
    } else if (line.verb == BRIDGE_FALLBACK) {
        keep_fallback(assignment, &line.outcome);
    } else if (line.verb == BRIDGE_CONFIRM) {
        assignment->flags |= WANTS_CONFIRMATION;
        bridge_confirm(assignment->job);
    } else if (line.verb == BRIDGE_INTERRUPT) {
        assignment->flags |= WANTS_INTERRUPTION;
        if (assignment->flags & IS_INTERRUPTED)
            bridge_interrupt(handler);
    } else if (line.verb == BRIDGE_UNTIMED) {
        timer_free(assignment->timeout);
        assignment->timeout = NULL;
        assignment->is_overtime = false;
    } else if (line.verb == BRIDGE_LOCKED || line.verb == BRIDGE_UNLOCKED) {
        note_locks(assignment, &line);
    } else {
        handler_take_answer(assignment, line.outcome);
    }
    return true;
}

const struct handler_protocol bridge_protocol = {add_job, take_line, on_timeout, on_death,
                                                 BRIDGE_TAG_VARIABLE};
