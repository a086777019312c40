/* Makes a task of an event of a Laravel schedule. */
#pragma once

#include "schedule/sources/timetable.h"

/* `row` is one of laravel/schedule/Timetable.php. The task is added to the timetable. */
void laravel_task_add(struct timetable *timetable, const json_t *row);
