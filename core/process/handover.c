#include "core/process/handover.h"

#include "core/process/guard.h"
#include "core/process/tree.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

static int other_end(int child_fd)
{
    return child_fd + CHANNEL_FD;
}

/* Returns our end of the socket for orders, or -1. */
static int hand_over(int64_t ticket, pid_t child)
{
    struct handover handover = {ticket, tree_anonymous_bytes(child), getpid(), child, {0}};
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return -1;
    handover.fds[HANDOVER_ORDERS] = pair[0];
    handover.fds[HANDOVER_CHANNEL_CHILD_END] = CHANNEL_FD;
    for (int fd = STDOUT_FILENO; fd < CHILD_FD_COUNT; fd++)
        handover.fds[fd] = other_end(fd);

    struct span packet = {(const char *)&handover, sizeof handover};
    if (!packet_send(HANDOVER_SOCKET, packet, handover.fds, 0))
        return -1;
    close(pair[0]);
    return pair[1];
}

void handover_run_if_asked(int argc, char **argv)
{
    int64_t ticket;
    int64_t number;
    sigset_t all;

    if (argc != 4 || strcmp(argv[1], HANDOVER_FLAG) != 0 ||
        !span_to_count(span_of(argv[2]), &ticket) || !span_to_count(span_of(argv[3]), &number))
        return;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);

    /* If we exit, the child reads end of file in place of its byte. */
    pid_t child = (pid_t)number;
    if (setpgid(child, child) < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        _exit(EXIT_FAILURE);
    int socket = hand_over(ticket, child);
    if (socket < 0 || write(other_end(CHANNEL_FD), "\n", 1) != 1)
        _exit(EXIT_FAILURE);
    guard_existing_child(socket, child);
}
