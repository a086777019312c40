#include "base/identity.h"
#include "core/daemon/log.h"
#include "schedule/run/run_state.h"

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

void run_go_to(struct run *run, enum stage stage)
{
    run->stage = stage;
    timer_start_soon(run->step);
}

void run_advance(struct run *run)
{
    run_go_to(run, run->stage + 1);
}

static void note(struct run *run, enum task_status status, enum journal_reach reach,
                 const char *reason)
{
    run->outcome = status;
    journal_note(run->site->journal,
                 &(struct journal_entry){
                     .task = run->task,
                     .status = status,
                     .reach = reach,
                     .instant = run->spec.instant,
                     .has_duration = run->started_ms && status != TASK_STARTED,
                     .duration_ms = monotonic_ms() - run->started_ms,
                     .reason = reason,
                     .output = status == TASK_FAILED ? buffer_span(&run->result.tail) : NO_SPAN,
                 });
}

void run_pass(struct run *run, enum task_status status, enum journal_reach reach, char *reason)
{
    note(run, status, run->spec.instant || reach == JOURNAL_LOG_ONLY ? reach : JOURNAL_HISTORY,
         reason);
    free(reason);
    run_go_to(run, STAGE_END);
}

void run_conclude(struct run *run, enum task_status status, int exit_status, char *reason)
{
    run->result.status = exit_status;
    run->result.reason = run->reason = reason;
    note(run, status, JOURNAL_HISTORY, status == TASK_DONE ? NULL : reason);
    run_advance(run);
}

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

    if (run->haste >= HASTE_ABORTED)
        run_go_to(run, run->stage);
    else if (end->cause != PROCESS_EXITED || end->status == 126 || end->status == 127 ||
             (run->task->is_bridge && end->status != 0))
        fail_unstarted(run, end->status, text_format("%s: %s", name, end->description));
    else if ((end->status == 0) == (run->stage == STAGE_SKIP))
        run_pass(run, TASK_SKIPPED, JOURNAL_HISTORY, text_format("%s: %s", name, end->description));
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
        run_pass(run, TASK_SKIPPED, JOURNAL_HISTORY,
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
    int64_t instant = run->spec.instant ? run->spec.instant : unix_ms() / 1000;
    struct command_spec spec = {
        .task = run->task,
        .which = commands[run->stage],
        .instant = instant,
        .result = &run->result,
        .is_by_hand = !run->spec.instant,
        .lock = run->stage <= STAGE_ACTION ? run->lock : NULL,
    };
    struct error error;

    if (!run->task->commands[spec.which]) {
        run_advance(run);
        return;
    }
    run->command = command_start(run->site->guards, &spec, on_command_end, run, &error);
    if (!run->command)
        on_command_end(run, &(struct process_end){.cause = PROCESS_NOT_STARTED,
                                                  .status = error.status,
                                                  .description = error.message});
}

static bool may_run_command(const struct run *run)
{
    return run->stage <= STAGE_ACTION ? !run->stop_reason : run->haste != HASTE_CUT_SHORT;
}

void run_stop_for(struct run *run, const char *reason)
{
    if (!run->stop_reason)
        run->stop_reason = text_copy(reason);
    if (run->command && !may_run_command(run))
        command_stop(run->command);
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
        note(run, TASK_STARTED, JOURNAL_HISTORY, run->start_remark);
        start_command(run);
    }
}

static void start_hook(struct run *run)
{
    bool has_failed = run->outcome == TASK_FAILED;

    if (!may_run_command(run) || run->stage == (has_failed ? STAGE_ON_SUCCESS : STAGE_ON_FAILURE))
        run_advance(run);
    else
        start_command(run);
}

static void tell_of_overlap(struct run *run)
{
    if (run->outcome == TASK_SKIPPED && run->spec.instant)
        start_hook(run);
    else
        run_advance(run);
}

static void end(struct run *run)
{
    lock_release(run->lock);
    lock_release(run->turn);
    run->callback(run->owner, run->outcome);
    timetable_release(run->spec.timetable);
    timer_free(run->step);
    timer_free(run->hook_grace);
    buffer_free(&run->result.tail);
    free(run->claimant);
    free(run->start_remark);
    free(run->stop_reason);
    free(run->reason);
    free(run);
}

static void enter_stage(void *owner)
{
    static void (*const entrances[])(struct run *) = {
        [STAGE_MAINTENANCE] = run_ask_about_maintenance,
        [STAGE_PAUSE] = run_ask_about_pause,
        [STAGE_WHEN] = start_command,
        [STAGE_SKIP] = start_command,
        [STAGE_TURN] = run_take_turn,
        [STAGE_CLAIM] = run_claim,
        [STAGE_LOCK] = run_take_lock,
        [STAGE_BEFORE] = start_hook,
        [STAGE_ACTION] = act,
        [STAGE_ON_SUCCESS] = start_hook,
        [STAGE_ON_FAILURE] = start_hook,
        [STAGE_AFTER] = start_hook,
        [STAGE_ON_OVERLAP] = tell_of_overlap,
        [STAGE_END] = end,
    };
    struct run *run = owner;

    if (run->haste != HASTE_NONE && !run->is_committed && run->stage != STAGE_END)
        run_pass(run, TASK_SKIPPED, JOURNAL_LOG_ONLY, text_copy("this scheduler is stopping"));
    else
        entrances[run->stage](run);
}

static void end_hook_grace(void *owner)
{
    run_abort(owner);
}

struct run *run_new(struct site *site, const struct run_spec *spec, run_callback *callback,
                    void *owner)
{
    struct run *run = allocate(1, sizeof *run);

    *run = (struct run){
        .site = site,
        .spec = *spec,
        .task = spec->task,
        .claimant = identity_new(),
        .step = timer_new(site->base, enter_stage, run),
        .hook_grace = timer_new(site->base, end_hook_grace, run),
        .callback = callback,
        .owner = owner,
    };
    timetable_retain(spec->timetable);
    return run;
}

void run_start(struct run *run, bool is_awaited)
{
    run->is_awaited = is_awaited;
    run->deadline_ms = monotonic_ms() + run->spec.patience_ms;
    run_go_to(run, run->spec.instant ? STAGE_MAINTENANCE : STAGE_CLAIM);
}

void run_withdraw(struct run *run)
{
    if (run->haste == HASTE_NONE)
        run->haste = HASTE_WITHDRAWN;
}

void run_abort(struct run *run)
{
    run->haste = run->haste < HASTE_ABORTED ? HASTE_ABORTED : HASTE_CUT_SHORT;
    if (run->haste == HASTE_ABORTED)
        timer_start(run->hook_grace, HOOK_GRACE_MS);
    run_stop_for(run, "the scheduler had to stop");
}
