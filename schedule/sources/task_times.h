/* The keys of a task in queue.yaml that say when it is due. */
#pragma once

#include "core/config/config.h"
#include "schedule/sources/timetable.h"

/* As they were written; NULL if they were not. */
struct task_times {
    const char *cron;
    const char *every;
    const char *at;
    const char *days;
    const char *zone;
    const char *between;
    const char *unless_between;
};

extern const struct option_table task_time_options;

/* Sets the timing of the task that `node` describes. */
int task_times_apply(const struct task_times *times, const struct node *node,
                     struct timetable *timetable, struct task *task, struct error *error);
