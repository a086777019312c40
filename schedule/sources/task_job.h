/* A task that pushes a job. */
#pragma once

#include "core/config/config.h"
#include "core/store/store.h"
#include "schedule/sources/timetable.h"

/* Completes `job`, which has its options, from the task's mapping, and gives it to the task. */
int task_job_read(const struct node *node, struct task *task, struct task_job *job,
                  struct error *error);

/*
 * See push_claiming. A task that must not overlap makes its job unique, so no new one is pushed
 * while the last waits or runs.
 */
struct redis_request *task_job_request(const struct task *task, struct store *store,
                                       const char *scope, int64_t instant, const char *owner,
                                       struct error *error);
