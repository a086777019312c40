/* Inside a guard: turns ORDER_START into a running child. */
#pragma once

#include "core/process/orders.h"

#include <sys/resource.h>

/* What a guard gives every child. */
struct launch_setup {
    int kill_pipe[2]; /* a pipe that is to kill the child's group when it closes */
    struct rlimit open_files;
};

/* Returns the child, leader of a new process group; or -1, with the report filled in. */
pid_t launch(const struct order *order, const int fds[ORDER_FD_COUNT],
             const struct launch_setup *setup, struct guard_report *report);
