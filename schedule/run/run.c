#include "schedule/run/run.h"

#include "base/identity.h"
#include "core/daemon/log.h"
#include "schedule/run/run_event.h"
#include "schedule/run/run_redis.h"

#include <stdlib.h>

enum {
    /* For the hooks of an aborted run. Supervisors send KILL some time after the grace. */
    HOOK_GRACE_MS = 10000
};

static const enum task_command commands[STAGE_END] = {
    [STAGE_WHEN] = COMMAND_WHEN,
    [STAGE_SKIP] = COMMAND_SKIP,
    [STAGE_BEFORE] = COMMAND_BEFORE,
    [STAGE_ACTION] = COMMAND_RUN,
    [STAGE_ON_SUCCESS] = COMMAND_ON_SUCCESS,
    [STAGE_ON_FAILURE] = COMMAND_ON_FAILURE,
    [STAGE_AFTER] = COMMAND_AFTER,
    [STAGE_ON_MISS] = COMMAND_ON_MISS,
    [STAGE_MAIL] = COMMAND_MAIL,
};

/* A filter that gives no verdict of its own keeps the task from starting. */
static void end_filter(struct run *run, const struct process_end *end)
{
    const char *name = task_command_names[commands[run->stage]];

    if (run->shutdown >= SHUTDOWN_ABORTED)
        run_go_to(run, run->stage);
    else if (end->cause != PROCESS_EXITED || end->status == 126 || end->status == 127)
        run_fail(run, end->status, text_format("%s: %s", name, end->description));
    else if ((end->status == 0) == (run->stage == STAGE_SKIP))
        run_end_unstarted(run, TASK_SKIPPED, HISTORY_KEEP,
                          text_format("%s: %s", name, end->description));
    else
        run_advance(run);
}

/* Under --quiet, the log does not have the output yet. */
static void log_unsent_mail(const struct run *run, const char *cause)
{
    struct span line,
        rest = span_after(buffer_span(&run->result.mail), strlen(run->task->mail_header));

    log_warning("%s: its output is in this log and was not mailed: %s", run->task->name, cause);
    while (log_is_quiet() && rest.size > 0 && span_split(&rest, '\n', &line))
        log_warning("%s: %.*s", run->task->name, SPAN_ARGS(line));
}

static void on_command_end(void *owner, const struct process_end *end)
{
    struct run *run = owner;

    run->command = NULL;
    if (run->stage < STAGE_BEFORE) {
        end_filter(run, end);
    } else if (run->stage == STAGE_ACTION) {
        run_end_action(run, end);
    } else {
        if (end->status != 0)
            log_warning("%s: %s: %s", run->task->name, task_command_names[commands[run->stage]],
                        end->description);
        if (end->status != 0 && run->stage == STAGE_MAIL)
            log_unsent_mail(run, "sendmail failed");
        run_advance(run);
    }
}

static void start_command(struct run *run)
{
    struct guards *guards = run->context->guards;
    struct command_spec spec = {
        .task = run->task,
        .which = commands[run->stage],
        .instant = run->spec.instant ? run->spec.instant : unix_ms() / 1000,
        .result = &run->result,
        .lock = run->stage <= STAGE_ACTION ? run->lock : NULL,
    };
    struct error error;

    if (!run->task->commands[spec.which])
        run_advance(run);
    else if (!(run->command = command_start(guards, &spec, on_command_end, run, &error)))
        on_command_end(run, &(struct process_end){.cause = PROCESS_NOT_STARTED,
                                                  .status = error.status,
                                                  .description = error.message});
}

static void act(struct run *run)
{
    if (run->stop_reason) {
        run_conclude(run, TASK_FAILED, EX_TEMPFAIL,
                     text_format("not started, as %s", run->stop_reason));
    } else if (run->task->job) {
        run_push_job(run);
    } else if (run->task->event) {
        run_event_start(run);
    } else {
        run_record_start(run);
        start_command(run);
    }
}

static void start_hook(struct run *run)
{
    bool has_failed = run->outcome == TASK_FAILED;

    if (!run_may_start_command(run) ||
        run->stage == (has_failed ? STAGE_ON_SUCCESS : STAGE_ON_FAILURE))
        run_advance(run);
    else
        start_command(run);
}

static void start_miss_hook(struct run *run)
{
    if (run->outcome == TASK_MISSED)
        start_hook(run);
    else
        run_advance(run);
}

static void start_mail(struct run *run)
{
    bool has_mail = run->result.mail.size > 0 &&
                    (run->outcome == TASK_FAILED || !run->task->mails_only_failures);

    if (has_mail && run->task->commands[COMMAND_MAIL] && run_may_start_command(run)) {
        start_command(run);
        return;
    }
    if (has_mail)
        log_unsent_mail(run, run->task->commands[COMMAND_MAIL] ? "the scheduler had to stop"
                                                               : "no sendmail is installed");
    run_advance(run);
}

static void end(struct run *run)
{
    lock_release(run->lock);
    lock_release(run->order_lock);
    if (run->event.is_in_order)
        php_pool_unreserve(run->spec.timetable->pool);
    run->listener->on_end(run->owner, run->outcome);
    timetable_release(run->spec.timetable);
    timer_free(run->step);
    timer_free(run->hook_grace);
    buffer_free(&run->result.tail);
    buffer_free(&run->result.mail);
    free(run->event.output_file);
    free(run->claimant);
    free(run->start_note);
    free(run->stop_reason);
    free(run->reason);
    free(run);
}

static void enter_stage(void *owner)
{
    static void (*const actions[])(struct run *) = {
        [STAGE_MAINTENANCE] = run_ask_about_maintenance,
        [STAGE_PAUSE] = run_ask_about_pause,
        [STAGE_WHEN] = start_command,
        [STAGE_SKIP] = start_command,
        [STAGE_ORDER_LOCK] = run_take_order_lock,
        [STAGE_CLAIM] = run_claim,
        [STAGE_LOCK] = run_take_lock,
        [STAGE_BEFORE] = start_hook,
        [STAGE_ACTION] = act,
        [STAGE_ON_SUCCESS] = start_hook,
        [STAGE_ON_FAILURE] = start_hook,
        [STAGE_AFTER] = start_hook,
        [STAGE_MAIL] = start_mail,
        [STAGE_ON_OVERLAP] = run_advance,
        [STAGE_ON_MISS] = start_miss_hook,
        [STAGE_END] = end,
    };
    /* Where a Laravel event differs. */
    static void (*const event_actions[COUNT_OF(actions)])(struct run *) = {
        [STAGE_WHEN] = run_event_check,
        [STAGE_ORDER_LOCK] = run_advance,
        [STAGE_AFTER] = run_event_clean_up,
        [STAGE_ON_OVERLAP] = run_event_report_overlap,
    };
    struct run *run = owner;

    if (run->shutdown != SHUTDOWN_NONE && !run->is_committed && run->stage != STAGE_END)
        run_end_unstarted(run, TASK_SKIPPED, HISTORY_LOG_ONLY,
                          text_copy("this scheduler is stopping"));
    else if (run->task->event && event_actions[run->stage])
        event_actions[run->stage](run);
    else
        actions[run->stage](run);
}

static void end_hook_grace(void *owner)
{
    run_abort(owner);
}

struct run *run_new(struct context *context, const struct run_spec *spec,
                    const struct run_listener *listener, void *owner)
{
    struct run *run = allocate(1, sizeof *run);

    *run = (struct run){
        .context = context,
        .spec = *spec,
        .task = spec->task,
        .claimant = identity_new(),
        .step = timer_new(context->base, enter_stage, run),
        .hook_grace = timer_new(context->base, end_hook_grace, run),
        .event.is_in_order = spec->task->event && !spec->is_repeat,
        .listener = listener,
        .owner = owner,
    };
    timetable_retain(spec->timetable);
    if (run->event.is_in_order)
        php_pool_reserve(spec->timetable->pool);
    if (spec->miss_reason) {
        run->outcome = TASK_MISSED;
        run->is_committed = true;
        run->result.status = EX_UNAVAILABLE;
        run->spec.miss_reason = run->result.reason = run->reason = text_copy(spec->miss_reason);
    }
    return run;
}

void run_start(struct run *run, bool is_awaited)
{
    run->is_awaited = is_awaited;
    run->deadline_ms = monotonic_ms() + run->spec.timeout_ms;
    if (run->spec.miss_reason)
        run_go_to(run, STAGE_ON_MISS);
    else
        run_go_to(run, run->spec.instant ? STAGE_MAINTENANCE : STAGE_CLAIM);
}

void run_withdraw(struct run *run)
{
    if (run->shutdown == SHUTDOWN_NONE)
        run->shutdown = SHUTDOWN_WITHDRAWN;
}

void run_abort(struct run *run)
{
    run->shutdown = run->shutdown < SHUTDOWN_ABORTED ? SHUTDOWN_ABORTED : SHUTDOWN_CUT_SHORT;
    if (run->shutdown == SHUTDOWN_ABORTED)
        timer_start(run->hook_grace, HOOK_GRACE_MS);
    run_stop_for(run, "the scheduler had to stop");
}
