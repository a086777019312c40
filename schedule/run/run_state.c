#include "schedule/run/run_state.h"

#include <stdlib.h>

void run_go_to(struct run *run, enum stage stage)
{
    run->stage = stage;
    timer_start_soon(run->step);
}

void run_advance(struct run *run)
{
    run_go_to(run, run->stage + 1);
}

/* Logs a status of the run, which becomes its outcome so far. */
static void run_record(struct run *run, enum task_status status, enum history_mode mode,
                       const char *reason)
{
    run->outcome = status;
    history_add(run->context->history,
                &(struct history_entry){
                    .task = run->task,
                    .status = status,
                    .mode = mode,
                    .instant = run->spec.instant,
                    .has_duration = run->started_ms && status != TASK_STARTED,
                    .duration_ms = monotonic_ms() - run->started_ms,
                    .reason = reason,
                    .output = status == TASK_FAILED ? buffer_span(&run->result.tail) : NO_SPAN,
                });
}

void run_record_start(struct run *run)
{
    run->started_ms = monotonic_ms();
    run_record(run, TASK_STARTED, HISTORY_KEEP, run->start_note);
}

void run_end_unstarted(struct run *run, enum task_status status, enum history_mode mode,
                       char *reason)
{
    run_record(run, status, run->spec.instant || mode == HISTORY_LOG_ONLY ? mode : HISTORY_KEEP,
               reason);
    free(reason);
    run_go_to(run, STAGE_END);
}

void run_conclude(struct run *run, enum task_status status, int exit_status, char *reason)
{
    run->result.status = exit_status;
    run->result.reason = run->reason = reason;
    run_record(run, status, HISTORY_KEEP, status == TASK_DONE ? NULL : reason);
    run_advance(run);
}

void run_fail(struct run *run, int exit_status, char *reason)
{
    run->is_committed = true;
    run->stage = STAGE_ACTION;
    run_conclude(run, TASK_FAILED, exit_status, reason);
}

void run_end_action(struct run *run, const struct process_end *end)
{
    if (end->cause == PROCESS_STOPPED && run->stop_reason)
        run_conclude(run, TASK_FAILED, end->status,
                     text_format("stopped, as %s", run->stop_reason));
    else
        run_conclude(run, end->status ? TASK_FAILED : TASK_DONE, end->status,
                     text_copy(end->description));
}

void run_step_aside(struct run *run)
{
    if (run->event.is_in_order)
        php_pool_unreserve(run->spec.timetable->pool);
    run->event.is_in_order = false;
    if (run->listener->on_background)
        run->listener->on_background(run->owner);
}

bool run_may_start_command(const struct run *run)
{
    return run->stage <= STAGE_ACTION ? !run->stop_reason : run->shutdown != SHUTDOWN_CUT_SHORT;
}

void run_stop_for(struct run *run, const char *reason)
{
    if (!run->stop_reason)
        run->stop_reason = text_copy(reason);
    if (run_may_start_command(run))
        return;
    if (run->command)
        command_stop(run->command);
    else if (run->event.request)
        php_request_stop(run->event.request);
    else if (run->event.process)
        process_stop(run->event.process);
}
