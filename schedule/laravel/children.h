/*
 * The processes that run a Laravel schedule. The owner of each is done with it when its first
 * process ends. Whatever that has left running stays here, under its guard, until it ends too.
 */
#pragma once

#include "core/process/process.h"

#include <sys/queue.h>

/* Set only `guards`. */
struct children {
    struct guards *guards;
    LIST_HEAD(, child) list;
    bool is_closed; /* by children_wait, so no more start */
};

/* Like process_start, but on_end comes as soon as the first process has ended. */
struct child *child_start(struct children *children, struct process_spec spec,
                          const struct process_listener *listener, void *owner,
                          struct error *error);

struct process *child_process(const struct child *child);

/* Closes its channel, which tells PHP to end. There are no more callbacks. */
void child_disown(struct child *child);

/* Closes every channel, and runs the loop until no process is left. */
void children_wait(struct children *children);

void children_stop(struct children *children);

/* Kills them all, with no more callbacks. */
void children_free(struct children *children);
