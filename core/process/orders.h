/* What passes between a program and a guard, over a SOCK_SEQPACKET pair. */
#pragma once

#include "base/buffer.h"

#include <sys/types.h>

enum order_kind {
    ORDER_START,
    ORDER_WATCH,  /* the first order for a guard that has its child already */
    ORDER_SIGNAL, /* for the first process alone */
    ORDER_TERMINATE,
    ORDER_KILL,
    ORDER_ALLOW,  /* moves `allowed_until_ms` */
    ORDER_DISOWN, /* processes that leave the child's group are no longer the guard's business */
};

/* The descriptors that come with ORDER_START become the child's 0 to 3. */
enum {
    CHILD_FD_COUNT = 4,
    CHANNEL_FD = 3,
    MOVED_FD_BASE =
        10, /* with `moves_descriptors`, they start here instead, and 0 to 3 are closed */
};

/*
 * ORDER_START brings one more descriptor, a file of strings that each end in NUL: the folder and
 * the user (empty for the guard's own), the program, `argument_count` arguments, then variables.
 */
struct order {
    enum order_kind kind;
    int signal;
    int nice;
    uint32_t argument_count;
    bool replaces_environment;
    bool moves_descriptors;
    bool leaves_daemons;
    bool awaits_descendants;
    int64_t allowed_until_ms; /* monotonic, or NEVER: from then on the processes are suspended */
};

enum start_step {
    START_SUCCEEDED,
    START_FORK,
    START_USER,
    START_FOLDER,
    START_EXEC,
};

/* Sent once the child has ended and nothing that it started is left. */
struct guard_report {
    enum start_step failed_step;
    int cause;            /* an errno value if a step failed, else a wait status */
    bool was_running;     /* when an order to stop it came */
    bool has_descendants; /* so this is an early report for `awaits_descendants`, not the last */
};

enum {
    ORDER_FD_COUNT = CHILD_FD_COUNT + 1
};

/* One packet, with descriptors unless `fds` is NULL. `flags` are those of sendmsg. */
bool packet_send(int socket, struct span bytes, const int fds[ORDER_FD_COUNT], int flags);

/* Returns as recvmsg does. `fds` are all -1 unless the packet came with that many. */
ssize_t packet_receive(int socket, void *bytes, size_t capacity, int fds[ORDER_FD_COUNT],
                       int flags);

/* `fds` is NULL for any order but ORDER_START. Both return false if the other side is gone. */
bool order_send(int socket, const struct order *order, const int fds[ORDER_FD_COUNT]);
bool order_receive(int socket, struct order *order, int fds[ORDER_FD_COUNT]);
