#pragma once

#include "schedule/sources/timetable.h"

/*
 * PROGRAM-DIGEST: the same wherever the entry is moved, and on every host. A repeated one gets a
 * number. `names` is a search tree of those given so far; release it with tdestroy and free.
 */
const char *crontab_name_task(struct document *document, void **names, const struct task *task,
                              const char *user);
