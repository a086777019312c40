/*
 * How a child that another program has forked gets a guard. That program's fork starts a session,
 * puts pipes on the descriptors 1 and 2 and a socket on 3, with the other ends on 4 to 6, and forks
 * the child. Then it executes us with HANDOVER_FLAG, a ticket and the child's pid. So the guard is
 * the child's real parent, and the program needs neither prctl nor descriptor passing.
 *
 * The child closes 4 to 6, and does nothing until it has read one byte from 3.
 */
#pragma once

#include "core/process/orders.h"

#define HANDOVER_FLAG "--guard-forked-child"

enum {
    HANDOVER_FD_LIMIT = 7, /* the descriptors below this one are those above */
    HANDOVER_SOCKET = MOVED_FD_BASE + CHANNEL_FD,
};

/* Places in `fds`. Those between are our ends of the child's 1 to 3. */
enum {
    HANDOVER_ORDERS = 0,
    HANDOVER_CHANNEL_CHILD_END = CHILD_FD_COUNT,
};

/* The packet that such a guard sends on HANDOVER_SOCKET, with `fds` attached. */
struct handover {
    int64_t ticket;
    int64_t inherited_bytes;
    pid_t guard;
    pid_t child;
    int fds[ORDER_FD_COUNT];
};

/* Call first in main. With HANDOVER_FLAG, it is that guard, and never returns. */
void handover_run_if_asked(int argc, char **argv);
