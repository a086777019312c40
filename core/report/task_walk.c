#include "core/report/task_walk.h"

#include "base/clock.h"

struct walk {
    void (*visit)(void *owner, const struct task_view *task);
    void *owner;
    struct error *error;
    bool has_ended;
    int status;
};

static void on_task(void *owner, const struct task_view *task)
{
    const struct walk *walk = owner;

    walk->visit(walk->owner, task);
}

static void on_end(void *owner, UNUSED size_t total, const struct error *error)
{
    struct walk *walk = owner;

    walk->has_ended = true;
    if (error) {
        *walk->error = *error;
        walk->status = -1;
    }
}

int task_walk(struct store *store, struct event_base *base,
              void (*visit)(void *owner, const struct task_view *task), void *owner,
              struct error *error)
{
    static const struct schedule_listener listener = {.on_task = on_task, .on_end = on_end};
    struct walk walk = {visit, owner, .error = error};

    schedule_read_timetable(store, 0, SIZE_MAX, &listener, &walk);
    loop_run_until(base, &walk.has_ended);
    return walk.status;
}

int64_t task_late_ms(const struct task_view *task)
{
    return task->next_ms < 0 ? 0 : larger(0, unix_ms() - task->next_ms);
}

bool task_is_failing(const struct task_view *task)
{
    return task->last && (task->last->status == TASK_FAILED || task->last->status == TASK_LOST);
}
