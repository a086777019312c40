/* The tasks that running schedulers have published, for alerts. */
#pragma once

#include "core/store/schedule/schedule_view.h"

/* Runs the store's loop, which is `base`, until each has had its visit. */
int task_walk(struct store *store, struct event_base *base,
              void (*visit)(void *owner, const struct task_view *task), void *owner,
              struct error *error);

/* For how long it has been due without any scheduler starting or skipping it; else 0. */
int64_t task_late_ms(const struct task_view *task);

/* Whether its last run failed, or was lost with its scheduler. */
bool task_is_failing(const struct task_view *task);
