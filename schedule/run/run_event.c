#include "schedule/run/run_event.h"

#include "core/daemon/log.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static void on_output(void *owner, UNUSED int fd, struct span line, bool is_unfinished)
{
    struct run *run = owner;

    command_keep_tail(&run->result, line, is_unfinished ? SPAN("") : SPAN("\n"));
    if (!run->event.is_muted)
        history_log_output(run->task, line);
}

static void attach_process(void *owner, struct process *process)
{
    struct run *run = owner;

    run->event.process = process;
    if (run->stage == STAGE_ACTION) {
        lock_attach(run->lock, process);
        process_allow_until(process, lock_safe_until_ms(run->lock));
    }
}

/* The process goes on to other work, which this run's lock must not suspend. */
static void detach_process(struct run *run)
{
    lock_attach(run->lock, NULL);
    if (run->event.process)
        process_allow_until(run->event.process, NEVER);
    run->event.process = NULL;
    run->event.request = NULL;
}

static void on_message(void *owner, const json_t *message)
{
    struct run *run = owner;

    run->event.is_muted = json_is_true(json_object_get(message, "is_muted"));
    if (json_object_get(message, "has_started"))
        run_record_start(run);
}

static void keep_tail_of_file(struct run *run)
{
    char bytes[COMMAND_TAIL_BYTES];
    int fd = open(run->event.output_file, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

    if (fd < 0)
        return;
    off_t size = lseek(fd, 0, SEEK_END);
    ssize_t count = pread(fd, bytes, sizeof bytes, larger(0, size - COMMAND_TAIL_BYTES));
    if (size > 0 && count > 0)
        command_keep_tail(&run->result, (struct span){bytes, (size_t)count}, SPAN(""));
    close(fd);
}

static void on_background_end(void *owner, const struct process_end *end)
{
    struct run *run = owner;

    detach_process(run);
    run->event.may_hold_mutex = end->status != 0;
    if (end->status != 0)
        keep_tail_of_file(run);
    run_end_action(run, end);
}

static void add_hex(struct buffer *bytes, struct span hex)
{
    for (size_t i = 0; i + 1 < hex.size; i += 2)
        buffer_add_byte(bytes, (char)strtol((char[]){hex.data[i], hex.data[i + 1], 0}, NULL, 16));
}

/* laravel/schedule/BackgroundCommand.php writes the command. */
static struct child *start_shell(struct run *run, struct span command, struct error *error)
{
    static const struct process_listener listener = {on_output, .on_end = on_background_end};
    struct buffer strings = {0};
    struct span folder = NO_SPAN, line = NO_SPAN;

    add_hex(&strings, command);
    struct span variables = buffer_span(&strings);
    span_split(&variables, '\0', &folder);
    span_split(&variables, '\0', &line);

    struct process_spec spec = {
        .argv = (char *[]){"/bin/sh", "-c", (char *)line.data, NULL},
        .variables = variables,
        .replaces_environment = true,
        .folder = folder.data,
        .allowed_until_ms = lock_safe_until_ms(run->lock),
    };
    struct child *child = child_start(&run->context->children, spec, &listener, run, error);
    buffer_free(&strings);
    return child;
}

static void start_in_background(struct run *run, const json_t *answer)
{
    struct error error = {.status = EX_TEMPFAIL};
    struct child *child =
        run->stop_reason ? NULL : start_shell(run, json_get_text(answer, "command"), &error);

    run->event.output_file = span_copy(json_get_text(answer, "output_file"));
    run->event.is_muted = true;
    if (child) {
        attach_process(run, child_process(child));
        run_step_aside(run);
    } else {
        run->event.may_hold_mutex = true;
        run_conclude(
            run, TASK_FAILED, error.status,
            text_format("not started, as %s", run->stop_reason ? run->stop_reason : error.message));
    }
}

static void on_answer(void *owner, const json_t *answer)
{
    struct run *run = owner;
    struct span status = json_get_text(answer, "status"), reason = json_get_text(answer, "reason");

    detach_process(run);
    command_keep_tail(&run->result, json_get_text(answer, "output"), SPAN(""));
    if (run->stage > STAGE_ACTION) {
        if (span_equals(status, SPAN("failed")))
            log_warning("%s: %.*s", run->task->name, SPAN_ARGS(reason));
        run_advance(run);
    } else if (span_equals(status, SPAN("background"))) {
        start_in_background(run, answer);
    } else if (span_equals(status, SPAN("skipped"))) {
        run_end_unstarted(run, TASK_SKIPPED, HISTORY_KEEP, span_copy(reason));
    } else if (span_equals(status, SPAN("missed"))) {
        run_end_unstarted(run, TASK_MISSED, HISTORY_KEEP, span_copy(reason));
    } else if (span_equals(status, SPAN("failed"))) {
        run_fail(run, EXIT_FAILURE, span_copy(reason));
    } else if (run->stage == STAGE_ACTION) {
        run_conclude(run, TASK_DONE, 0, NULL);
    } else {
        run_advance(run);
    }
}

static void on_no_answer(void *owner, const struct process_end *end)
{
    struct run *run = owner;

    /* The command that this PHP was waiting for must not go on without the lock. */
    if (run->stage == STAGE_ACTION && run->lock && run->task->event->is_command &&
        run->event.process)
        process_kill(run->event.process);
    detach_process(run);
    if (run->stage > STAGE_ACTION) {
        log_warning("%s: after its run: %s", run->task->name, end->description);
        run_advance(run);
    } else if (run->started_ms) {
        run->event.may_hold_mutex = true;
        run_end_action(run, end);
    } else if (run->shutdown >= SHUTDOWN_ABORTED && !run->is_committed) {
        run_go_to(run, run->stage);
    } else {
        run_fail(
            run, end->status,
            text_format("not started: %s", run->stop_reason ? run->stop_reason : end->description));
    }
}

static void ask(struct run *run, const char *action)
{
    static const struct php_listener listener = {attach_process, on_output, on_message, on_answer,
                                                 on_no_answer};
    json_t *message = json_pack("{ss ss sb sb}", "action", action, "name", run->task->event->name,
                                "is_repeat", run->spec.is_repeat, "is_manual", !run->spec.instant);

    run->event.is_muted = false;
    run->event.request =
        php_request_new(run->spec.timetable->pool, message, run->event.is_in_order, &listener, run);
}

void run_event_check(struct run *run)
{
    ask(run, "check");
}

void run_event_start(struct run *run)
{
    ask(run, "run");
}

/* If another run may have our lock by now, the mutex could be that run's. */
void run_event_clean_up(struct run *run)
{
    if (run->task->event->has_mutex && run->event.may_hold_mutex && lock_is_held(run->lock) &&
        run_may_start_command(run))
        ask(run, "clean up");
    else
        run_advance(run);
}

void run_event_report_overlap(struct run *run)
{
    if (run->task->event->has_mutex && run->outcome == TASK_SKIPPED && run->spec.instant &&
        run_may_start_command(run))
        ask(run, "overlap");
    else
        run_advance(run);
}
