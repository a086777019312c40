#include "core/report/task_json.h"

json_t *task_event_json(const struct task_event *event)
{
    return JSON_OBJECT_OF(
        {"task", json_text(event->task)}, {"status", json_string(task_status_name(event->status))},
        {"instant_ms", json_count(event->instant_ms)}, {"time_ms", json_count(event->time_ms)},
        {"duration_ms", json_count(event->duration_ms)}, {"scheduler", json_text(event->scheduler)},
        {"reason", json_text(event->reason)}, {"output", json_text(event->output)});
}

json_t *task_json(const struct task_view *task)
{
    return JSON_OBJECT_OF(
        {"name", json_text(task->name)}, {"host", json_text(task->host)},
        {"when", json_text(task->when)}, {"zone", json_text(task->zone)},
        {"action", json_text(task->action)}, {"next_ms", json_count(task->next_ms)},
        {"is_paused", json_boolean(task->is_paused)}, {"holder", json_text(task->holder)},
        {"held_since_ms", json_count(task->held_since_ms)},
        {"last", task->last ? task_event_json(task->last) : NULL});
}
