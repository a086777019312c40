/* For schedule.c and scheduling.c: the schedule's keys, which share one hash tag. */
#pragma once

#include "core/store/store.h"

/* `queue-work:schedule:{tasks}:WHAT`, and `:NAME` unless that is NULL. Release with free. */
char *schedule_key(const struct store *store, const char *what, const char *name);

void schedule_add_key(struct redis_request *request, const struct store *store, const char *what,
                      const char *name);
