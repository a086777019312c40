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

void run_record(struct run *run, enum task_status status, enum history_mode mode,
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

bool run_may_start_command(const struct run *run)
{
    return run->stage <= STAGE_ACTION ? !run->stop_reason : run->shutdown != SHUTDOWN_CUT_SHORT;
}

void run_stop_for(struct run *run, const char *reason)
{
    if (!run->stop_reason)
        run->stop_reason = text_copy(reason);
    if (run->command && !run_may_start_command(run))
        command_stop(run->command);
}
