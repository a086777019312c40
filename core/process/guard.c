#include "core/process/guard.h"

#include "base/clock.h"
#include "core/process/launch.h"
#include "core/process/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* On the child's own descriptor 3, so that all it is to be given arrives with higher numbers. */
enum {
    PARENT_FD = CHANNEL_FD
};

/* How long to wait for a killed process before looking again for others. */
enum {
    SWEEP_INTERVAL_MS = 10
};

struct guard {
    int child_signals;
    struct launch_setup setup;
    pid_t child; /* 0 once it has ended */
    bool is_terminating;
    bool is_awaiting_descendants;
    bool is_orphaned;
    bool has_disowned;
    bool has_suspended;
    int64_t allowed_until_ms;
    int signal; /* that was ordered for the child and has yet to be sent, or 0 */
    struct guard_report report;
};

static bool set_up(struct guard *guard, int socket)
{
    sigset_t child_signal;

    /* Nothing of the parent's stays open: not its log, nor another guard's socket. */
    if (socket != PARENT_FD && dup3(socket, PARENT_FD, O_CLOEXEC) < 0)
        return false;
    closefrom(PARENT_FD + 1);
    int nothing = open("/dev/null", O_RDWR);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    close(nothing);

    setsid();
    prctl(PR_SET_NAME, "queue-guard");
    prctl(PR_SET_PDEATHSIG, SIGCONT); /* Or, if stopped, we would not clear up after the parent. */
    for (int number = 1; number < SIGRTMIN; number++)
        signal(number, SIG_DFL);
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    guard->child_signals = signalfd(-1, &child_signal, SFD_CLOEXEC | SFD_NONBLOCK);

    /* When we die, whichever end closes first signals the owner of the other. */
    if (pipe2(guard->setup.kill_pipe, O_CLOEXEC) < 0)
        return false;
    for (int end = 0; end < 2; end++) {
        fcntl(guard->setup.kill_pipe[end], F_SETSIG, SIGKILL);
        fcntl(guard->setup.kill_pipe[end], F_SETFL, O_ASYNC);
    }
    return guard->child_signals >= 0 && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
}

/* Collects what has ended. Returns whether any process is left. */
static bool reap(struct guard *guard)
{
    struct signalfd_siginfo ignored;
    int status;
    pid_t pid;

    if (read(guard->child_signals, &ignored, sizeof ignored) < 0 && errno != EAGAIN)
        _exit(EXIT_FAILURE);
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid == guard->child) {
            guard->child = 0;
            guard->report.cause = status;
        }
    }
    return pid == 0;
}

static void kill_all(struct guard *guard)
{
    if (guard->has_suspended)
        tree_signal_suspended(getpid(), SIGKILL);
    if (guard->child)
        kill(-guard->child, SIGKILL);
    while (reap(guard)) {
        if (!guard->has_disowned)
            tree_signal_descendants(getpid(), SIGKILL);
        poll(&(struct pollfd){.fd = guard->child_signals, .events = POLLIN}, 1, SWEEP_INTERVAL_MS);
    }
}

/* The group first, which no fork can slip past. */
static void suspend_all(struct guard *guard)
{
    if (guard->has_suspended)
        return;
    if (guard->child)
        kill(-guard->child, SIGSTOP);
    tree_suspend_descendants(getpid());
    guard->has_suspended = true;
}

/* The group too: /proc may hide some of its members. */
static void resume_all(struct guard *guard)
{
    if (!guard->has_suspended)
        return;
    tree_signal_suspended(getpid(), SIGCONT);
    if (guard->child)
        kill(-guard->child, SIGCONT);
    guard->has_suspended = false;
}

static bool is_allowed(const struct guard *guard)
{
    return monotonic_ms() < guard->allowed_until_ms;
}

/* Waits for the next order, and returns its kind. A suspended child gets KILL in place of TERM. */
static enum order_kind take_order(struct guard *guard)
{
    struct order order;
    int fds[ORDER_FD_COUNT];

    guard->is_orphaned = !order_receive(PARENT_FD, &order, fds);
    if (guard->is_orphaned || (order.kind == ORDER_TERMINATE && !is_allowed(guard)))
        return ORDER_KILL;
    if (order.kind == ORDER_ALLOW)
        guard->allowed_until_ms = order.allowed_until_ms;
    if (order.kind == ORDER_DISOWN)
        guard->has_disowned = prctl(PR_SET_CHILD_SUBREAPER, 0) == 0;
    if (order.kind == ORDER_SIGNAL)
        guard->signal = order.signal;
    return order.kind;
}

/* The kernel keeps it pending while the child is suspended. */
static void pass_on_signal(struct guard *guard)
{
    if (guard->child > 0 && guard->signal)
        kill(guard->child, guard->signal);
    guard->signal = 0;
}

static void handle_order(struct guard *guard)
{
    enum order_kind kind = take_order(guard);

    if (kind == ORDER_ALLOW || kind == ORDER_DISOWN)
        return;

    bool is_running = reap(guard) && (guard->child || guard->is_awaiting_descendants);
    guard->report.was_running |= is_running && kind != ORDER_SIGNAL;
    if (kind == ORDER_KILL) {
        kill_all(guard);
    } else if (kind == ORDER_TERMINATE) {
        guard->is_terminating = true;
        tree_signal_descendants(getpid(), SIGTERM);
    } else {
        pass_on_signal(guard);
    }
}

/* A child whose deadline has passed already is not started until a later one comes. */
static void start_child(struct guard *guard, const struct order *start,
                        const int fds[ORDER_FD_COUNT])
{
    guard->child = 0;
    guard->signal = 0;
    guard->allowed_until_ms = start->allowed_until_ms;
    while (!is_allowed(guard)) {
        if (take_order(guard) == ORDER_KILL) {
            guard->report =
                (struct guard_report){.cause = W_EXITCODE(0, SIGKILL), .was_running = true};
            return;
        }
    }
    guard->child = launch(start, fds, &guard->setup, &guard->report);
    pass_on_signal(guard);
}

static int poll_timeout_ms(const struct guard *guard)
{
    if (guard->allowed_until_ms == NEVER || guard->has_suspended)
        return -1;
    return (int)larger(0, smaller(guard->allowed_until_ms - monotonic_ms(), INT_MAX));
}

static void await_descendants(struct guard *guard)
{
    struct guard_report report = guard->report;

    report.has_descendants = true;
    send(PARENT_FD, &report, sizeof report, MSG_NOSIGNAL);
    guard->is_awaiting_descendants = true;
}

/* Returns once the child has ended. After a TERM, all that got it have until ORDER_KILL. */
static void watch(struct guard *guard, const struct order *start)
{
    struct pollfd waited[] = {{PARENT_FD, POLLIN, 0}, {guard->child_signals, POLLIN, 0}};
    bool has_processes = true;

    guard->is_terminating = guard->is_awaiting_descendants = false;
    while (has_processes && (guard->child || guard->is_terminating || start->awaits_descendants)) {
        if (!guard->child && !guard->is_terminating && !guard->is_awaiting_descendants)
            await_descendants(guard);
        poll(waited, COUNT_OF(waited), poll_timeout_ms(guard));
        if (waited[0].revents)
            handle_order(guard);
        if (is_allowed(guard))
            resume_all(guard);
        else
            suspend_all(guard);
        has_processes = reap(guard);
    }
    if (has_processes && !start->leaves_daemons)
        kill_all(guard);
    resume_all(guard);
    fcntl(guard->setup.kill_pipe[0], F_SETOWN, 0);
    fcntl(guard->setup.kill_pipe[1], F_SETOWN, 0);
}

void guard_main(int socket, struct rlimit open_files)
{
    struct guard guard = {.setup.open_files = open_files};
    struct order order;
    int fds[ORDER_FD_COUNT];
    bool is_set_up = set_up(&guard, socket);
    int set_up_error = errno;

    while (!guard.is_orphaned && order_receive(PARENT_FD, &order, fds)) {
        /* Any other order may have crossed our report. */
        if (order.kind != ORDER_START)
            continue;

        guard.report = (struct guard_report){.failed_step = START_FORK, .cause = set_up_error};
        if (is_set_up)
            start_child(&guard, &order, fds);
        for (int i = 0; i < ORDER_FD_COUNT; i++)
            close(fds[i]);
        if (guard.child > 0)
            watch(&guard, &order);
        send(PARENT_FD, &guard.report, sizeof guard.report, MSG_NOSIGNAL);
    }
    _exit(EXIT_SUCCESS);
}

void guard_existing_child(int socket, pid_t child)
{
    struct guard guard = {.child = child, .allowed_until_ms = NEVER};
    struct order order;
    int fds[ORDER_FD_COUNT];

    if (!set_up(&guard, socket)) {
        kill(-child, SIGKILL);
        _exit(EXIT_FAILURE);
    }
    fcntl(guard.setup.kill_pipe[0], F_SETOWN, -child);
    fcntl(guard.setup.kill_pipe[1], F_SETOWN, -child);
    raise(SIGCHLD); /* The child may have ended before we listened. */
    if (order_receive(PARENT_FD, &order, fds))
        watch(&guard, &order);
    else
        kill_all(&guard);
    send(PARENT_FD, &guard.report, sizeof guard.report, MSG_NOSIGNAL);
    _exit(EXIT_SUCCESS);
}
