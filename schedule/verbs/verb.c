#include "schedule/verbs/verb.h"

struct task *invocation_task(const struct invocation *call, struct error *error)
{
    struct task *task = timetable_find(call->timetable, call->operand);

    if (!task)
        error_set(error, EX_USAGE, "%s has no task \"%s\": `queue-schedule list` shows the names",
                  call->source->name, call->operand);
    return task;
}

int invocation_connect(const struct invocation *call, struct error *error)
{
    return redis_connect_and_wait(call->context.store->redis, error);
}
