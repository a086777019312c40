#include "worker/run/handler.h"

#include "base/clock.h"
#include "base/units.h"
#include "core/daemon/log.h"
#include "core/laravel/application.h"
#include "proto/record.h"
#include "proto/value.h"
#include "worker/job/job_log.h"
#include "worker/laravel/bridge.h"

#include <signal.h>
#include <stdlib.h>

enum {
    BOOT_TIMEOUT_MS = 10000,
    EXIT_TIMEOUT_MS = 5000,
    /* The jobs of a dead handler come back this far apart, but all within the window. */
    SPREAD_STEP_MS = 500,
    SPREAD_WINDOW_MS = 10000,
    MIN_ALLOWANCE_REVIEW_MS = 50,
    /* PHP's own alarm goes first, and then the hooks of the job that it failed need time. */
    BRIDGE_ALARM_MS = 1000,
    BRIDGE_HOOKS_MS = 10000,
};

enum kill_reason {
    KILL_NONE,
    KILL_FOR_TIMEOUT,
    KILL_FOR_ABORT,
};

/* PHP's own alarm would count time suspended, so for a job that may be suspended we send it. */
enum alarm {
    ALARM_NOT_OURS,
    ALARM_TO_SEND,
    ALARM_SENT,
};

struct assignment {
    struct handler *handler;
    struct job *job;
    int64_t tag;
    uint64_t channel_offset; /* where its line starts in all that was sent */
    uint64_t output_offset;  /* the handler's `output_bytes` at that time */
    enum kill_reason kill_reason;
    enum alarm alarm;
    struct timer *timeout;
    int64_t suspended_ms;    /* the handler's total, when `timeout` was last set */
    struct outcome fallback; /* stands if the handler ends first */
    char *fallback_text;     /* NULL if there is no will */
    bool wants_confirmation;
    bool wants_interruption;
    TAILQ_ENTRY(assignment) entry;
};

static void announce_change(const struct handler *handler)
{
    handler->runner->listener->on_change(handler->runner->owner);
}

/* Lets a retiring handler go, once it has no job left that could still end well. */
static void dismiss_if_spent(struct handler *handler)
{
    if (!handler->is_retiring || handler->is_dismissed || handler->job_count > handler->kill_count)
        return;
    handler->is_dismissed = true;
    if (handler->job_count > 0 || !handler->is_ready) {
        process_stop(handler->process);
    } else {
        stream_end_output(process_channel(handler->process));
        timer_start(handler->timeout, EXIT_TIMEOUT_MS);
    }
}

void handler_retire(struct handler *handler)
{
    handler->is_retiring = true;
    dismiss_if_spent(handler);
}

void handler_kill(struct handler *handler)
{
    handler->is_retiring = handler->is_dismissed = true;
    process_kill(handler->process);
}

static void on_old_age(void *owner)
{
    handler_retire(owner);
    announce_change(owner);
}

static void on_slow_handler(void *owner)
{
    struct handler *handler = owner;

    if (handler->is_dismissed) {
        log_warning("a handler did not exit at end of file on descriptor 3; stopping it");
        process_stop(handler->process);
    } else {
        log_warning("a handler has not yet written \"ready\" to descriptor 3, so it gets no jobs");
    }
}

static void mark_for_kill(struct assignment *assignment, enum kill_reason reason)
{
    struct handler *handler = assignment->handler;

    if (assignment->kill_reason != KILL_NONE)
        return;
    assignment->kill_reason = reason;
    handler->kill_count++;
    handler_retire(handler);
    announce_change(handler);
}

static struct assignment *find_assignment(const struct handler *handler, int64_t tag)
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

    /* A word to the guard for each short job would be slow, so jobs that end are noticed here. */
    if (until_ms != NEVER)
        timer_start(handler->allowance_review,
                    larger(MIN_ALLOWANCE_REVIEW_MS, (until_ms - monotonic_ms()) / 2));
}

void handler_allow(struct job *job)
{
    timer_start_soon(((struct assignment *)job->run)->handler->allowance_review);
}

static void start_timeout(struct assignment *assignment, int64_t delay_ms)
{
    assignment->suspended_ms = process_suspended_ms(assignment->handler->process);
    timer_start(assignment->timeout, delay_ms);
}

static void send_alarm(struct assignment *assignment)
{
    assignment->alarm = ALARM_SENT;
    assignment->handler->is_retiring = true; /* or a late signal could hit its next job */
    process_signal(assignment->handler->process, SIGALRM);
    start_timeout(assignment, BRIDGE_ALARM_MS);
}

static void on_timeout(void *owner)
{
    struct assignment *assignment = owner;
    struct handler *handler = assignment->handler;
    int64_t tag = assignment->tag;
    int64_t owed_ms = process_suspended_ms(handler->process) - assignment->suspended_ms;

    if (owed_ms > 0) {
        start_timeout(assignment, larger(owed_ms, MIN_ALLOWANCE_REVIEW_MS));
        return;
    }
    /* If it is we who are late, the answer is there already. */
    stream_drain(process_channel(handler->process));
    assignment = find_assignment(handler, tag);
    if (assignment && assignment->alarm == ALARM_TO_SEND)
        send_alarm(assignment);
    else if (assignment)
        mark_for_kill(assignment, KILL_FOR_TIMEOUT);
}

void handler_abort(struct job *job)
{
    struct assignment *assignment = job->run;
    struct handler *handler = assignment->handler;

    /* It must not run again beside its other copy, even for its handler's other jobs to end. */
    if (job->allowed_until_ms <= monotonic_ms())
        handler_kill(handler);
    mark_for_kill(assignment, KILL_FOR_ABORT);
    handler_allow(job);
}

static void add_job_line(struct buffer *out, const struct assignment *assignment)
{
    const struct job *job = assignment->job;

    buffer_add(out, SPAN("{\"tag\":"));
    buffer_add_integer(out, assignment->tag);
    buffer_add(out, SPAN(",\"queue\":"));
    value_add_string(out, span_of(job->queue));
    buffer_add(out, SPAN(",\"attempt\":"));
    buffer_add_integer(out, job->attempt);
    if (assignment->alarm == ALARM_TO_SEND)
        buffer_add(out, SPAN(",\"suspendable\":true"));
    if (job->cause) {
        buffer_add(out, SPAN(",\"failure\":"));
        value_add_string(out, span_of(job->cause));
    }
    buffer_add(out, SPAN(",\"payload\":"));

    size_t start = out->size;
    /* The application may store the payload, so it gets the marks of lost leases too. */
    if (assignment->handler->settings->is_bridge)
        job_add_payload(job, out, false);
    else
        payload_add(out, &job->payload, job->attempt - 1, NO_SPAN);
    value_join_lines(out, start);
    buffer_add(out, SPAN("}\n"));
}

void handler_give(struct handler *handler, struct job *job)
{
    struct stream *channel = process_channel(handler->process);
    struct assignment *assignment = allocate(1, sizeof *assignment);
    bool is_bridge = handler->settings->is_bridge;

    *assignment = (struct assignment){
        .handler = handler,
        .job = job,
        .tag = ++handler->last_tag,
        .channel_offset = stream_added(channel),
        .output_offset = handler->output_bytes,
        .alarm = is_bridge && job->allowed_until_ms != NEVER ? ALARM_TO_SEND : ALARM_NOT_OURS,
    };
    if (job->timeout_ms > 0) {
        assignment->timeout =
            timer_new(guards_base(handler->runner->guards), on_timeout, assignment);
        start_timeout(assignment,
                      job->timeout_ms +
                          (is_bridge && assignment->alarm == ALARM_NOT_OURS ? BRIDGE_ALARM_MS : 0));
    }
    TAILQ_INSERT_TAIL(&handler->assignments, assignment, entry);
    handler->job_count++;
    handler->is_retiring = --handler->jobs_left == 0;
    job->run = assignment;
    if (job->allowed_until_ms < handler->allowed_until_ms)
        review_allowance(handler);
    add_job_line(stream_output(channel), assignment);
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
    uint64_t written = handler->output_bytes - assignment->output_offset;

    outcome.output = buffer_span(&handler->output);
    if (written < outcome.output.size)
        outcome.output = span_after(outcome.output, outcome.output.size - written);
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
    if (limit == 0 || handler->is_retiring || monotonic_ms() < handler->next_measurement_ms)
        return;

    int64_t bytes = process_memory(handler->process, limit);
    handler->next_measurement_ms = monotonic_ms() + 1 + process_time_to_grow_ms(limit - bytes);
    if (bytes > limit) {
        log_info("replacing a handler: its memory reached %s, over the limit of %s",
                 size_text(bytes).text, size_text(limit).text);
        handler->is_retiring = true;
    }
}

static void take_answer(struct assignment *assignment, struct outcome outcome)
{
    struct handler *handler = assignment->handler;
    struct buffer text = {0};

    /* Its output travels apart from its answer, and may still be on the way. */
    if (handler->job_count == 1 || outcome.ending != ENDING_DONE)
        process_collect_output(handler->process);

    /* Late work that is done need not be done again. Any other late answer may be our TERM's. */
    if (assignment->kill_reason == KILL_FOR_TIMEOUT && outcome.ending != ENDING_DONE &&
        !handler->settings->is_bridge)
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
    if (!handler->is_ready && !handler->is_dismissed)
        timer_stop(handler->timeout);
    if (!handler->is_ready && handler->settings->max_life_ms > 0)
        timer_start(handler->old_age, handler->settings->max_life_ms);
    if (!handler->is_waiting)
        handler->idle_since_ms = monotonic_ms();
    handler->is_ready = true;
    handler->is_waiting = false;
    if (slots > 0)
        handler->slots = (size_t)slots;
    else
        handler_retire(handler);
    announce_change(handler);
}

static void keep_fallback(struct assignment *assignment, const struct outcome *fallback)
{
    bool is_failing = fallback->ending == ENDING_FAIL && assignment->fallback.ending != ENDING_FAIL;

    if (is_failing && assignment->timeout)
        start_timeout(assignment, assignment->job->timeout_ms + BRIDGE_HOOKS_MS);
    free(assignment->fallback_text);
    assignment->fallback_text = span_copy(fallback->text);
    assignment->fallback = *fallback;
    assignment->fallback.text = span_of(assignment->fallback_text);

    const struct runner *runner = assignment->handler->runner;
    if (bridge_outcome_is_final(fallback) && runner->listener->on_early_outcome)
        runner->listener->on_early_outcome(runner->owner, assignment->job, fallback);
}

void handler_confirm(struct job *job)
{
    struct assignment *assignment = job->run;

    if (assignment->wants_confirmation && job->state == JOB_SETTLED) {
        assignment->wants_confirmation = false;
        buffer_add_byte(stream_output(process_channel(assignment->handler->process)), '\n');
    }
}

void handler_interrupt(struct handler *handler)
{
    struct assignment *assignment = TAILQ_FIRST(&handler->assignments);

    handler->is_interrupted = true;
    if (assignment && assignment->wants_interruption) {
        assignment->wants_interruption = false;
        process_signal(handler->process, SIGTERM);
    }
}

static bool take_bridge_line(struct handler *handler, struct span text)
{
    struct bridge_line line;

    if (!handler->settings->is_bridge || !bridge_line_parse(text, &line))
        return false;

    struct assignment *assignment = find_assignment(handler, line.tag);
    if (line.verb == BRIDGE_WAIT) {
        handler->is_waiting = true;
    } else if (line.verb == BRIDGE_SKIP) {
        free(handler->skipped_queues);
        handler->skipped_queues = span_copy(line.queues);
        announce_change(handler);
    } else if (assignment && line.verb == BRIDGE_FALLBACK) {
        keep_fallback(assignment, &line.outcome);
    } else if (assignment && line.verb == BRIDGE_CONFIRM) {
        assignment->wants_confirmation = true;
        handler_confirm(assignment->job);
    } else if (assignment && line.verb == BRIDGE_INTERRUPT) {
        assignment->wants_interruption = true;
        if (handler->is_interrupted)
            handler_interrupt(handler);
    } else if (assignment) {
        take_answer(assignment, line.outcome);
    }
    return line.verb == BRIDGE_WAIT || line.verb == BRIDGE_SKIP || assignment;
}

static void on_channel_line(void *owner, struct span line)
{
    struct handler *handler = owner;
    struct answer answer;

    const char *problem = answer_parse(line, true, &answer);
    if (problem) {
        if (span_trim(line).size > 0 && !take_bridge_line(handler, line))
            job_log_bad_answer(line, problem);
        return;
    }
    if (answer.verb == ANSWER_READY) {
        take_ready(handler, answer.slots);
        return;
    }

    struct assignment *assignment = find_assignment(handler, answer.tag);
    if (!assignment)
        job_log_bad_answer(line, "it has no job with that tag");
    else if (answer.verb == ANSWER_PROGRESS)
        job_log_progress(assignment->job, &answer);
    else
        take_answer(assignment, outcome_of_answer(&answer));
}

static void on_output(void *owner, UNUSED int fd, struct span line, UNUSED bool is_unfinished)
{
    struct handler *handler = owner;

    record_keep_output(&handler->output, line);
    handler->output_bytes += line.size + 1;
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
        } else if (assignment->kill_reason == KILL_FOR_TIMEOUT || assignment->alarm == ALARM_SENT) {
            outcome = timeout_of(assignment->job, &text);
        } else if (outcome.ending == ENDING_ERROR) {
            buffer_clear(&text);
            buffer_printf(&text, "%s%s", end->description,
                          end->cause == PROCESS_EXITED ? ", with no answer from the handler" : "");
            outcome.text = buffer_span(&text);
            outcome.delay_ms = spread_ms;
            spread_ms += step_ms;
        }
        conclude(assignment, outcome);
    }
    buffer_free(&text);
}

static void on_end(void *owner, const struct process_end *end)
{
    struct handler *handler = owner;
    bool has_failed_to_boot =
        end->channel_read == 0 && (!handler->is_dismissed || handler->last_tag > 0 ||
                                   (handler->is_ready && handler->slots == 0));
    char *failure = NULL;

    /* Its output is in the log already, unless the log is quiet. */
    if (has_failed_to_boot) {
        struct span output = log_is_quiet() ? span_trim(buffer_span(&handler->output)) : NO_SPAN;
        failure = text_format("the handler ended before it %s: %s%s%.*s",
                              handler->is_ready ? "read a job" : "was ready", end->description,
                              output.size > 0 ? ": " : "", SPAN_ARGS(output));
    } else if (!handler->is_dismissed && handler->job_count == 0 && end->status != 0) {
        log_warning("an idle handler ended: %s", end->description);
    }

    handler->is_retiring = handler->is_dismissed = true;
    conclude_all(handler, end);
    handler->process = NULL;
    handler->on_end(handler, failure);
    announce_change(handler);
    free(failure);
    handler_free(handler);
}

struct handler *handler_start(struct runner *runner, const struct handler_settings *settings,
                              void (*on_handler_end)(struct handler *handler, const char *failure),
                              struct error *error)
{
    static const struct process_listener listener = {on_output, on_channel_line, on_end};
    struct handler *handler = allocate(1, sizeof *handler);
    struct process_spec spec = {
        .argv = settings->argv,
        .folder = settings->folder,
        .input = settings->is_bridge ? laravel_input() : NO_SPAN,
        .channel = CHANNEL_SOCKET,
        .memory_bytes = settings->memory_kill_bytes,
    };

    *handler = (struct handler){.runner = runner, .settings = settings, .on_end = on_handler_end};
    handler->jobs_left = settings->max_jobs > 0 ? (size_t)settings->max_jobs : SIZE_MAX;
    TAILQ_INIT(&handler->assignments);
    handler->process = process_start(runner->guards, &spec, &listener, handler, error);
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
    buffer_free(&handler->output);
    free(handler->skipped_queues);
    free(handler);
}
