/* Where a resident handler's process comes from. Its users must not assume that it was exec'd. */
#pragma once

#include "core/process/forker.h"

/* The first member of each kind of launcher. */
struct launcher {
    /* Keeps the contract of process_start. The process must have a CHANNEL_SOCKET. */
    struct process *(*start)(struct launcher *launcher, struct guards *guards,
                             const struct process_listener *listener, void *owner,
                             struct error *error);
    void (*free)(struct launcher *launcher);

    /* No more processes are to come from a boot that had begun by this monotonic time. */
    void (*renew)(struct launcher *launcher, int64_t begun_by_ms);
};

/* Executes a program for each handler. Copies `argv`; the rest of `spec` must outlive it. */
struct launcher *exec_launcher_new(struct process_spec spec);

/* The same, but it forks them while it can: see forker_start. Takes over a hold on `forker`. */
struct launcher *fork_launcher_new(struct process_spec spec, struct forker *forker,
                                   size_t own_arguments);
