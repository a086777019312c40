/* How a task and its runs are shown, by queue-schedule and by the dashboard. */
#pragma once

#include "core/store/schedule/schedule_view.h"
#include "proto/json/json.h"

json_t *task_json(const struct task_view *task);
json_t *task_event_json(const struct task_event *event);
