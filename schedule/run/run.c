#include "schedule/run/run.h"

#include "base/identity.h"
#include "core/daemon/log.h"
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
    [STAGE_ON_OVERLAP] = COMMAND_ON_OVERLAP,
};

/* Takes over `reason`. */
static void fail_unstarted(struct run *run, int exit_status, char *reason)
{
    run->is_committed = true;
    run->stage = STAGE_ACTION;
    run_conclude(run, TASK_FAILED, exit_status, reason);
}

/* A filter that gives no verdict of its own keeps the task from starting. */
static void end_filter(struct run *run, const struct process_end *end)
{
    const char *name = task_command_names[commands[run->stage]];

    if (run->shutdown >= SHUTDOWN_ABORTED)
        run_go_to(run, run->stage);
    else if (end->cause != PROCESS_EXITED || end->status == 126 || end->status == 127 ||
             (run->task->is_bridge && end->status != 0))
        fail_unstarted(run, end->status, text_format("%s: %s", name, end->description));
    else if ((end->status == 0) == (run->stage == STAGE_SKIP))
        run_end_unstarted(run, TASK_SKIPPED, HISTORY_KEEP,
                          text_format("%s: %s", name, end->description));
    else
        run_advance(run);
}

static void end_action(struct run *run, const struct process_end *end)
{
    if (end->cause == PROCESS_STOPPED)
        run_conclude(run, TASK_FAILED, end->status,
                     text_format("stopped, as %s", run->stop_reason));
    else
        run_conclude(run, end->status ? TASK_FAILED : TASK_DONE, end->status,
                     text_copy(end->description));
}

static void on_command_end(void *owner, const struct process_end *end)
{
    struct run *run = owner;

    run->command = NULL;
    if (run->task->is_bridge && end->cause == PROCESS_EXITED && end->status == TASK_DECLINED) {
        run_end_unstarted(
            run, TASK_SKIPPED, HISTORY_KEEP,
            text_copy("the application's filters, maintenance mode, pause or mutex said no"));
    } else if (run->stage < STAGE_BEFORE) {
        end_filter(run, end);
    } else if (run->stage == STAGE_ACTION) {
        end_action(run, end);
    } else {
        if (end->status != 0)
            log_warning("%s: %s: %s", run->task->name, task_command_names[commands[run->stage]],
                        end->description);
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
        .is_manual = !run->spec.instant,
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
    } else {
        run->started_ms = monotonic_ms();
        run_record(run, TASK_STARTED, HISTORY_KEEP, run->start_note);
        start_command(run);
    }
}

static void start_hook(struct run *run)
{
    bool has_failed = run->outcome == TASK_FAILED;
    bool has_overlapped = run->outcome == TASK_SKIPPED && run->spec.instant;

    if (!run_may_start_command(run) ||
        run->stage == (has_failed ? STAGE_ON_SUCCESS : STAGE_ON_FAILURE) ||
        (run->stage == STAGE_ON_OVERLAP && !has_overlapped))
        run_advance(run);
    else
        start_command(run);
}

static void end(struct run *run)
{
    lock_release(run->lock);
    lock_release(run->order_lock);
    run->callback(run->owner, run->outcome);
    timetable_release(run->spec.timetable);
    timer_free(run->step);
    timer_free(run->hook_grace);
    buffer_free(&run->result.tail);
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
        [STAGE_ON_OVERLAP] = start_hook,
        [STAGE_END] = end,
    };
    struct run *run = owner;

    if (run->shutdown != SHUTDOWN_NONE && !run->is_committed && run->stage != STAGE_END)
        run_end_unstarted(run, TASK_SKIPPED, HISTORY_LOG_ONLY,
                          text_copy("this scheduler is stopping"));
    else
        actions[run->stage](run);
}

static void end_hook_grace(void *owner)
{
    run_abort(owner);
}

struct run *run_new(struct context *context, const struct run_spec *spec, run_callback *callback,
                    void *owner)
{
    struct run *run = allocate(1, sizeof *run);

    *run = (struct run){
        .context = context,
        .spec = *spec,
        .task = spec->task,
        .claimant = identity_new(),
        .step = timer_new(context->base, enter_stage, run),
        .hook_grace = timer_new(context->base, end_hook_grace, run),
        .callback = callback,
        .owner = owner,
    };
    timetable_retain(spec->timetable);
    return run;
}

void run_start(struct run *run, bool is_awaited)
{
    run->is_awaited = is_awaited;
    run->deadline_ms = monotonic_ms() + run->spec.timeout_ms;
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
