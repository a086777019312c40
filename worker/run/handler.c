#include "worker/run/handler.h"

#include "base/clock.h"
#include "base/units.h"
#include "core/daemon/log.h"
#include "proto/json/value.h"
#include "worker/job/job_log.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>

enum {
    BOOT_TIMEOUT_MS = 10000,
    EXIT_TIMEOUT_MS = 5000,
    /* The jobs of a dead handler come back this far apart, but all within the window. */
    SPREAD_STEP_MS = 500,
    SPREAD_WINDOW_MS = 10000,
    MIN_ALLOWANCE_REVIEW_MS = 50,
    CLEARING_INTERVAL_MS = 10,
};

enum handler_event {
    EVENT_RETIRE,
    EVENT_SPENT, /* it has no job left that could still end well */
    EVENT_TIMEOUT,
    EVENT_COUNT,
};

static void stop_giving_jobs(struct handler *handler)
{
    handler->state = HANDLER_RETIRING;
}

static void dismiss(struct handler *handler)
{
    handler->state = HANDLER_DISMISSED;
    if (handler->job_count > 0 && handler->settings->protocol) {
        process_signal(handler->process, SIGKILL); /* TERM would only cut a `sleep` short */
    } else if (handler->job_count > 0 || !handler_has_booted(handler)) {
        process_stop(handler->process);
    } else {
        stream_end_output(process_channel(handler->process));
        timer_start(handler->timeout, EXIT_TIMEOUT_MS);
    }
}

static void warn_of_slow_boot(UNUSED struct handler *handler)
{
    log_warning("a handler has not yet written \"ready\" to descriptor 3, so it gets no jobs");
}

static void force_exit(struct handler *handler)
{
    log_warning("a handler did not exit at end of file on descriptor 3; stopping it");
    process_stop(handler->process);
}

static void stop_detached(struct handler *handler)
{
    log_warning("stopping what a handler's jobs had detached: it is still running %s after the "
                "handler ended",
                duration_text(handler->settings->linger_ms).text);
    process_stop(handler->process);
}

static void clear_up(struct handler *handler);

static void handle(struct handler *handler, enum handler_event event)
{
    static void (*const actions[][EVENT_COUNT])(struct handler *) = {
        [HANDLER_ACTIVE] = {[EVENT_RETIRE] = stop_giving_jobs, [EVENT_TIMEOUT] = warn_of_slow_boot},
        [HANDLER_RETIRING] = {[EVENT_SPENT] = dismiss, [EVENT_TIMEOUT] = warn_of_slow_boot},
        [HANDLER_DISMISSED] = {[EVENT_TIMEOUT] = force_exit},
        [HANDLER_CLEARING] = {[EVENT_TIMEOUT] = clear_up},
        [HANDLER_LINGERING] = {[EVENT_TIMEOUT] = stop_detached},
    };

    if (actions[handler->state][event])
        actions[handler->state][event](handler);
}

static void on_slow_handler(void *owner)
{
    handle(owner, EVENT_TIMEOUT);
}

static void dismiss_if_spent(struct handler *handler)
{
    if (handler->job_count <= handler->kill_count)
        handle(handler, EVENT_SPENT);
}

void handler_retire(struct handler *handler)
{
    handle(handler, EVENT_RETIRE);
    dismiss_if_spent(handler);
}

void handler_kill(struct handler *handler)
{
    handler->state = HANDLER_DISMISSED;
    process_kill(handler->process);
}

void handler_outdate(struct handler *handler)
{
    struct launcher *launcher = handler->settings->launcher;

    launcher->renew(launcher, process_started_ms(handler->process));
    handler_retire(handler);
    runner_announce(handler->runner);
}

static void on_old_age(void *owner)
{
    handler_outdate(owner);
}

static void mark_for_kill(struct assignment *assignment, enum kill_reason reason)
{
    struct handler *handler = assignment->handler;

    if (assignment->kill_reason != KILL_NONE)
        return;
    assignment->kill_reason = reason;
    handler->kill_count++;
    handler_retire(handler);
    runner_announce(handler->runner);
}

struct assignment *handler_find(const struct handler *handler, int64_t tag)
{
    struct assignment *assignment;
    TAILQ_FOREACH (assignment, &handler->assignments, entry)
        if (assignment->tag == tag)
            break;
    return assignment;
}

/* A job that was taken away has no lease to wait for, and must not hold up the others. */
static void review_allowance(void *owner)
{
    struct handler *handler = owner;
    const struct assignment *assignment;
    int64_t until_ms = NEVER;

    TAILQ_FOREACH (assignment, &handler->assignments, entry)
        if (assignment->job->state != JOB_TAKEN_AWAY)
            until_ms = smaller(until_ms, assignment->job->allowed_until_ms);
    if (until_ms != handler->allowed_until_ms)
        process_allow_until(handler->process, until_ms);
    handler->allowed_until_ms = until_ms;

    /* Telling the guard at the end of each short job would be slow, so this timer does it. */
    if (until_ms != NEVER)
        timer_start(handler->allowance_review,
                    larger(MIN_ALLOWANCE_REVIEW_MS, (until_ms - monotonic_ms()) / 2));
}

void handler_allow(struct job *job)
{
    timer_start_soon(((struct assignment *)job->run)->handler->allowance_review);
}

void handler_start_timeout(struct assignment *assignment, int64_t delay_ms)
{
    assignment->suspended_ms = process_suspended_ms(assignment->handler->process);
    timer_start(assignment->timeout, delay_ms);
}

static void on_timeout(void *owner)
{
    struct assignment *assignment = owner;
    struct handler *handler = assignment->handler;
    int64_t tag = assignment->tag;
    int64_t owed_ms = process_suspended_ms(handler->process) - assignment->suspended_ms;

    if (owed_ms > 0) {
        handler_start_timeout(assignment, larger(owed_ms, MIN_ALLOWANCE_REVIEW_MS));
        return;
    }
    /* If the worker itself is late, the answer may be waiting to be read. */
    stream_drain(process_channel(handler->process));
    assignment = handler_find(handler, tag);
    /* What was read may have ended the job, or lifted or restarted its timeout. */
    if (!assignment || !assignment->timeout || timer_is_running(assignment->timeout))
        return;

    const struct handler_protocol *protocol = handler->settings->protocol;
    int64_t overtime_ms =
        protocol && !assignment->is_overtime ? protocol->on_timeout(assignment) : 0;
    if (overtime_ms > 0) {
        assignment->is_overtime = true;
        handle(handler, EVENT_RETIRE); /* or a late signal could hit its next job */
        handler_start_timeout(assignment, overtime_ms);
    } else {
        mark_for_kill(assignment, KILL_FOR_TIMEOUT);
    }
}

void handler_abort(struct job *job)
{
    struct assignment *assignment = job->run;
    struct handler *handler = assignment->handler;

    /* A suspended job must not resume beside its other copy, so its handler dies at once. */
    if (job->allowed_until_ms <= monotonic_ms())
        handler_kill(handler);
    mark_for_kill(assignment, KILL_FOR_ABORT);
    handler_allow(job);
}

/* This line is written for every job, so it is built without a JSON tree. */
void handler_give(struct handler *handler, struct job *job)
{
    const struct handler_protocol *protocol = handler->settings->protocol;
    struct stream *channel = process_channel(handler->process);
    struct assignment *assignment = allocate(1, sizeof *assignment);
    int64_t extra_ms = 0;

    *assignment = (struct assignment){
        .handler = handler,
        .job = job,
        .tag = ++handler->last_tag,
        .channel_offset = stream_added(channel),
        .output_offset = kept_output_mark(&handler->output),
    };
    TAILQ_INSERT_TAIL(&handler->assignments, assignment, entry);
    handler->job_count++;
    if (--handler->jobs_left == 0)
        handle(handler, EVENT_RETIRE);
    job->run = assignment;
    if (job->allowed_until_ms < handler->allowed_until_ms)
        review_allowance(handler);

    struct buffer *out = stream_output(channel);
    buffer_add(out, SPAN("{\"tag\":"));
    buffer_add_integer(out, assignment->tag);
    buffer_add(out, SPAN(",\"queue\":"));
    value_add_string(out, span_of(job->queue));
    buffer_add(out, SPAN(",\"attempt\":"));
    buffer_add_integer(out, job->attempt);
    if (job->group) {
        buffer_add(out, SPAN(",\"group\":"));
        value_add_string(out, span_of(job->group));
    }

    size_t start = out->size;
    if (protocol) {
        extra_ms = protocol->add_job(assignment, out);
    } else {
        buffer_add(out, SPAN(",\"payload\":"));
        payload_add(out, &job->payload, job->attempt - 1, NO_SPAN);
    }
    value_join_lines(out, start);
    buffer_add(out, SPAN("}\n"));
    if (job->timeout_ms > 0) {
        assignment->timeout =
            timer_new(guards_base(handler->runner->guards), on_timeout, assignment);
        handler_start_timeout(assignment, job->timeout_ms + extra_ms);
    }
}

static void assignment_free(struct assignment *assignment)
{
    struct handler *handler = assignment->handler;

    TAILQ_REMOVE(&handler->assignments, assignment, entry);
    handler->job_count--;
    handler->kill_count -= assignment->kill_reason != KILL_NONE;
    timer_free(assignment->timeout);
    free(assignment->fallback_text);
    free(assignment);
}

static void conclude(struct assignment *assignment, struct outcome outcome)
{
    struct handler *handler = assignment->handler;
    struct job *job = assignment->job;

    outcome.output = kept_output_tail(&handler->output, assignment->output_offset);
    outcome.error = kept_output_error(&handler->output, assignment->output_offset);
    assignment_free(assignment);
    runner_report(handler->runner, job, outcome);
}

static struct outcome timeout_of(const struct job *job, struct buffer *text)
{
    buffer_clear(text);
    buffer_printf(text, "timed out after %s", duration_text(job->timeout_ms).text);
    return (struct outcome){.ending = ENDING_TIMEOUT, .text = buffer_span(text)};
}

/* Between jobs, so that a leak of any speed is met by a replacement and not by a kill. */
static void check_memory(struct handler *handler)
{
    int64_t limit = handler->settings->memory_bytes;
    if (limit == 0 || handler->state != HANDLER_ACTIVE ||
        monotonic_ms() < handler->next_measurement_ms)
        return;

    int64_t bytes = process_memory(handler->process, limit);
    handler->next_measurement_ms = monotonic_ms() + 1 + process_time_to_grow_ms(limit - bytes);
    if (bytes > limit) {
        log_info("replacing a handler: its memory reached %s, over the limit of %s",
                 size_text(bytes).text, size_text(limit).text);
        handle(handler, EVENT_RETIRE);
    }
}

void handler_take_answer(struct assignment *assignment, struct outcome outcome)
{
    struct handler *handler = assignment->handler;
    struct buffer text = {0};

    /* Its output travels apart from its answer, and may still be on the way. */
    if (handler->job_count == 1 || outcome.ending != ENDING_DONE)
        process_collect_output(handler->process);

    /* Late work that is done need not be done again. Our TERM may cause any other answer. */
    if (assignment->kill_reason == KILL_FOR_TIMEOUT && outcome.ending != ENDING_DONE &&
        !handler->settings->protocol)
        outcome = timeout_of(assignment->job, &text);
    conclude(assignment, outcome);
    buffer_free(&text);

    if (handler->job_count == 0)
        handler->idle_since_ms = monotonic_ms();
    check_memory(handler);
    dismiss_if_spent(handler);
}

static void take_ready(struct handler *handler, int64_t slots)
{
    if (!handler_has_booted(handler) && handler->state != HANDLER_DISMISSED)
        timer_stop(handler->timeout);
    if (!handler_has_booted(handler) && handler->settings->max_life_ms > 0)
        timer_start(handler->old_age, handler->settings->max_life_ms);
    if (!handler_is_waiting(handler))
        handler->idle_since_ms = monotonic_ms();
    handler->readiness = HANDLER_READY;
    if (slots > 0)
        handler->slots = (size_t)slots;
    else
        handler_retire(handler);
    runner_announce(handler->runner);
}

static void on_channel_line(void *owner, struct span line)
{
    struct handler *handler = owner;
    const struct handler_protocol *protocol = handler->settings->protocol;
    struct answer answer;

    const char *problem = answer_parse(line, true, &answer);
    if (problem) {
        if (span_trim(line).size > 0 && !(protocol && protocol->take_line(handler, line)))
            job_log_bad_answer(line, problem);
        return;
    }
    if (answer.verb == ANSWER_READY) {
        take_ready(handler, answer.slots);
        return;
    }

    struct assignment *assignment = handler_find(handler, answer.tag);
    if (!assignment)
        job_log_bad_answer(line, "it has no job with that tag");
    else if (answer.verb == ANSWER_PROGRESS)
        job_log_progress(assignment->job, &answer);
    else
        handler_take_answer(assignment, outcome_of_answer(&answer));
}

static void on_output(void *owner, int fd, struct span line, UNUSED bool is_unfinished)
{
    struct handler *handler = owner;

    kept_output_add(&handler->output, fd, line);
    job_log_output(handler->job_count == 1 ? TAILQ_FIRST(&handler->assignments)->job : NULL, line);
}

static void conclude_all(struct handler *handler, const struct process_end *end)
{
    int64_t step_ms =
        smaller(SPREAD_STEP_MS, SPREAD_WINDOW_MS / larger(1, (int64_t)handler->job_count));
    struct buffer text = {0};
    int64_t spread_ms = 0;

    for (struct assignment *assignment, *next = TAILQ_FIRST(&handler->assignments);
         (assignment = next);) {
        struct outcome outcome = outcome_of_end(end);

        next = TAILQ_NEXT(assignment, entry);
        if (assignment->channel_offset >= end->channel_read) {
            outcome = (struct outcome){ENDING_UNSTARTED, .text = SPAN("its handler never read it")};
        } else if (assignment->fallback_text) {
            buffer_clear(&text);
            buffer_add(&text, assignment->fallback.text);
            outcome = assignment->fallback;
            outcome.text = buffer_span(&text);
        } else if (assignment->kill_reason == KILL_FOR_TIMEOUT || assignment->is_overtime) {
            outcome = timeout_of(assignment->job, &text);
        } else if (outcome.ending == ENDING_ERROR) {
            buffer_clear(&text);
            buffer_printf(&text, "%s%s", end->description,
                          end->cause == PROCESS_EXITED ? ", with no answer from the handler" : "");
            outcome.text = buffer_span(&text);
            outcome.delay_ms = spread_ms;
            spread_ms += step_ms;
        }
        if (handler->settings->protocol)
            handler->settings->protocol->on_death(assignment, &outcome);
        conclude(assignment, outcome);
    }
    buffer_free(&text);
}

/* A job that was read ends only once all that it started is gone. */
static void clear_up(struct handler *handler)
{
    const struct assignment *assignment = TAILQ_FIRST(&handler->assignments);

    if (assignment && assignment->channel_offset < handler->end.channel_read) {
        char *tag = text_format("%" PRId64, assignment->tag);
        bool has_found =
            process_kill_marked(handler->process, handler->settings->protocol->tag_variable, tag);

        free(tag);
        if (has_found) {
            timer_start(handler->timeout, CLEARING_INTERVAL_MS);
            return;
        }
    }
    handler->state = HANDLER_LINGERING;
    timer_stop(handler->timeout);
    if (handler->settings->linger_ms > 0)
        timer_start(handler->timeout, handler->settings->linger_ms);
    conclude_all(handler, &handler->end);
    timer_start_soon(handler->allowance_review);
    runner_announce(handler->runner);
}

static void on_first_exit(void *owner, const struct process_end *end)
{
    struct handler *handler = owner;

    /* It ran no job, so it may have failed to boot, which on_end must tell without delay. */
    if (end->channel_read == 0) {
        process_kill(handler->process);
        return;
    }
    handler->state = HANDLER_CLEARING;
    handler->end = *end;
    handler->end.description = span_copy(span_of(end->description));
    clear_up(handler);
}

static void on_end(void *owner, const struct process_end *end)
{
    struct handler *handler = owner;
    bool has_failed_to_boot =
        end->channel_read == 0 && (handler->state != HANDLER_DISMISSED || handler->last_tag > 0 ||
                                   (handler_has_booted(handler) && handler->slots == 0));
    char *failure = NULL;

    /* Its output is in the log already, unless the log is quiet. */
    if (has_failed_to_boot) {
        struct span output =
            log_is_quiet() ? span_trim(kept_output_tail(&handler->output, 0)) : NO_SPAN;
        failure = text_format("the handler ended before it %s: %s%s%.*s",
                              handler_has_booted(handler) ? "read a job" : "was ready",
                              end->description, output.size > 0 ? ": " : "", SPAN_ARGS(output));
    } else if (handler->state < HANDLER_DISMISSED && handler->job_count == 0 && end->status != 0) {
        log_warning("an idle handler ended: %s", end->description);
    }

    handler->state = HANDLER_DISMISSED;
    conclude_all(handler, end);
    handler->process = NULL;
    handler->on_end(handler, failure);
    runner_announce(handler->runner);
    free(failure);
    handler_free(handler);
}

struct handler *handler_start(struct runner *runner, const struct handler_settings *settings,
                              void (*on_handler_end)(struct handler *handler, const char *failure),
                              struct error *error)
{
    static const struct process_listener listener = {on_output, on_channel_line, .on_end = on_end,
                                                     .on_first_exit = on_first_exit};
    struct handler *handler = allocate(1, sizeof *handler);

    *handler = (struct handler){.runner = runner, .settings = settings, .on_end = on_handler_end};
    handler->jobs_left = settings->max_jobs > 0 ? (size_t)settings->max_jobs : SIZE_MAX;
    TAILQ_INIT(&handler->assignments);
    handler->process =
        settings->launcher->start(settings->launcher, runner->guards, &listener, handler, error);
    if (!handler->process) {
        free(handler);
        return NULL;
    }
    handler->timeout = timer_new(guards_base(runner->guards), on_slow_handler, handler);
    handler->old_age = timer_new(guards_base(runner->guards), on_old_age, handler);
    handler->allowed_until_ms = NEVER;
    handler->allowance_review = timer_new(guards_base(runner->guards), review_allowance, handler);
    timer_start(handler->timeout, BOOT_TIMEOUT_MS);
    return handler;
}

void handler_free(struct handler *handler)
{
    for (struct assignment *assignment, *next = TAILQ_FIRST(&handler->assignments);
         (assignment = next);) {
        next = TAILQ_NEXT(assignment, entry);
        assignment_free(assignment);
    }
    process_free(handler->process);
    timer_free(handler->timeout);
    timer_free(handler->old_age);
    timer_free(handler->allowance_review);
    kept_output_free(&handler->output);
    free(handler->skipped_queues);
    free((char *)handler->end.description);
    free(handler);
}
