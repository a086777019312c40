/* The `schedule:` section of queue.yaml. */
#pragma once

#include "schedule/sources/timetable.h"

/* Adds the tasks of the timetable's document. `environment` is what `environments:` must list. */
int task_file_read(struct timetable *timetable, const char *environment, struct error *error);
