#include "core/process/guards.h"

#include "base/clock.h"
#include "core/process/guard.h"
#include "core/process/tree.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    IDLE_MS = 5000
};

struct guard_handle {
    struct guards *guards;
    pid_t pid;
    pid_t adopted_child; /* 0 for a guard that we forked */
    int socket;
    struct event *readable;
    bool is_reusable;
    int64_t idle_since_ms; /* NEVER while it has a child */
    guard_callback *callback;
    void *owner;
    TAILQ_ENTRY(guard_handle) entry;
};

struct guards {
    struct event_base *base;
    TAILQ_HEAD(, guard_handle) handles; /* the idle ones first, the freshest in front */
    struct pid_list spared;             /* our guards, and children that we had before */
    struct rlimit open_files;           /* as we got it */
    bool adopts_orphans;
    bool has_orphans;
    struct event *child_signal;
    struct timer *retirement;
};

static bool unspare(struct pid_list *spared, pid_t pid)
{
    for (size_t i = 0; i < spared->count; i++) {
        if (spared->items[i] == pid) {
            spared->items[i] = spared->items[--spared->count];
            return true;
        }
    }
    return false;
}

static void drop_handle(struct guard_handle *guard)
{
    if (guard->adopted_child)
        unspare(&guard->guards->spared, guard->pid);
    TAILQ_REMOVE(&guard->guards->handles, guard, entry);
    event_free(guard->readable);
    close(guard->socket);
    free(guard);
}

/*
 * The end of each comes back here, and may have brought us new ones. An adopted guard may be below
 * an orphan, and is spared with all that is below it.
 */
static void kill_orphans(struct guards *guards)
{
    struct pid_list found = {0};

    guards->has_orphans = false;
    tree_add_children(&found, getpid());
    for (size_t i = 0; i < found.count; i++) {
        if (!pid_list_has(&guards->spared, found.items[i])) {
            tree_add_children(&found, found.items[i]);
            kill(found.items[i], SIGKILL);
            guards->has_orphans = true;
        }
    }
    free(found.items);
}

/* A stopped guard would enforce nothing, and its own child can stop it. */
static void continue_if_guard(const struct guards *guards, pid_t pid)
{
    const struct guard_handle *guard;
    TAILQ_FOREACH (guard, &guards->handles, entry)
        if (guard->pid == pid)
            kill(pid, SIGCONT);
}

static void reap(UNUSED evutil_socket_t signal, UNUSED short what, void *owner)
{
    struct guards *guards = owner;
    int status;

    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
        if (WIFSTOPPED(status))
            continue_if_guard(guards, pid);
        else if (unspare(&guards->spared, pid) && status != 0)
            guards->has_orphans = guards->adopts_orphans;
    }
    if (guards->has_orphans)
        kill_orphans(guards);
}

static void retire_idle(void *owner)
{
    struct guards *guards = owner;
    struct guard_handle *next = TAILQ_FIRST(&guards->handles);

    for (struct guard_handle *guard; (guard = next) && guard->idle_since_ms != NEVER;) {
        next = TAILQ_NEXT(guard, entry);
        if (monotonic_ms() - guard->idle_since_ms >= IDLE_MS)
            drop_handle(guard);
        else
            timer_start(guards->retirement, IDLE_MS);
    }
}

static void make_idle(struct guard_handle *guard)
{
    struct guards *guards = guard->guards;

    guard->callback = NULL;
    guard->idle_since_ms = monotonic_ms();
    TAILQ_REMOVE(&guards->handles, guard, entry);
    TAILQ_INSERT_HEAD(&guards->handles, guard, entry);
    if (!timer_is_running(guards->retirement))
        timer_start(guards->retirement, IDLE_MS);
}

static void on_report(evutil_socket_t socket, UNUSED short what, void *argument)
{
    struct guard_handle *guard = argument;
    guard_callback *callback = guard->callback;
    void *owner = guard->owner;
    struct guard_report report;

    ssize_t size = recv(socket, &report, sizeof report, MSG_DONTWAIT);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return;

    bool is_alive = size == sizeof report;
    if (is_alive && guard->adopted_child)
        unspare(&guard->guards->spared, guard->adopted_child);
    else if (guard->adopted_child && guard->guards->adopts_orphans)
        kill_orphans(guard->guards);
    if (is_alive && report.has_descendants) {
        /* The guard is still busy. */
    } else if (is_alive && guard->is_reusable && report.failed_step != START_FORK) {
        make_idle(guard);
    } else {
        drop_handle(guard);
    }
    if (callback)
        callback(owner, is_alive ? &report : NULL);
}

static struct guard_handle *add_handle(struct guards *guards, pid_t pid, int socket)
{
    struct guard_handle *guard = allocate(1, sizeof *guard);

    *guard = (struct guard_handle){.guards = guards, .pid = pid, .socket = socket};
    guard->readable =
        allocated(event_new(guards->base, socket, EV_READ | EV_PERSIST, on_report, guard));
    event_add(guard->readable, NULL);
    TAILQ_INSERT_HEAD(&guards->handles, guard, entry);
    pid_list_add(&guards->spared, pid);
    return guard;
}

static void make_busy(struct guard_handle *guard, guard_callback *callback, void *owner)
{
    guard->idle_since_ms = NEVER;
    guard->callback = callback;
    guard->owner = owner;
    TAILQ_REMOVE(&guard->guards->handles, guard, entry);
    TAILQ_INSERT_TAIL(&guard->guards->handles, guard, entry);
}

static struct guard_handle *fork_guard(struct guards *guards)
{
    int pair[2];
    sigset_t all;
    sigset_t before;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return NULL;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t pid = fork();
    if (pid == 0)
        guard_main(pair[1], guards->open_files);
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(pair[1]);
    if (pid < 0) {
        close(pair[0]);
        return NULL;
    }
    return add_handle(guards, pid, pair[0]);
}

struct guards *guards_new(struct event_base *base, bool allows_daemons, struct error *error)
{
    if (!tree_is_visible()) {
        error_set(error, EX_CONFIG,
                  "/proc/thread-self/children is missing, so processes cannot be guarded: mount "
                  "/proc, on a kernel with CONFIG_PROC_CHILDREN");
        return NULL;
    }

    struct guards *guards = allocate(1, sizeof *guards);
    guards->base = base;
    TAILQ_INIT(&guards->handles);
    tree_add_children(&guards->spared, getpid());
    guards->adopts_orphans = !allows_daemons && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
    guards->child_signal = loop_on_signal(base, SIGCHLD, reap, guards);
    guards->retirement = timer_new(base, retire_idle, guards);

    /* Each running process takes four of our descriptors. */
    getrlimit(RLIMIT_NOFILE, &guards->open_files);
    rlim_t most = guards->open_files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
    return guards;
}

void guards_free(struct guards *guards)
{
    if (!guards)
        return;

    struct pid_list leaving = {0};
    struct guard_handle *next = TAILQ_FIRST(&guards->handles);
    for (struct guard_handle *guard; (guard = next);) {
        next = TAILQ_NEXT(guard, entry);
        pid_list_add(&leaving, guard->pid);
        drop_handle(guard);
    }
    /* Twice, because an adopted guard becomes our child only when its parent has ended. */
    for (size_t i = 0; i < 2 * leaving.count; i++)
        waitpid(leaving.items[i % leaving.count], NULL, 0);
    free(leaving.items);

    event_free(guards->child_signal);
    timer_free(guards->retirement);
    free(guards->spared.items);
    free(guards);
}

struct event_base *guards_base(const struct guards *guards)
{
    return guards->base;
}

struct guard_handle *guards_start(struct guards *guards, const struct order *order,
                                  const int fds[ORDER_FD_COUNT], guard_callback *callback,
                                  void *owner)
{
    struct guard_handle *guard = TAILQ_FIRST(&guards->handles);

    if (!guard || guard->idle_since_ms == NEVER)
        guard = fork_guard(guards);
    if (!guard)
        return NULL;
    if (!order_send(guard->socket, order, fds)) {
        int cause = errno;
        drop_handle(guard);
        errno = cause;
        return NULL;
    }

    /* A guard that has left daemons running would take them for its next child's. */
    guard->is_reusable = !order->leaves_daemons;
    make_busy(guard, callback, owner);
    return guard;
}

struct guard_handle *guards_adopt(struct guards *guards, int socket, pid_t pid, pid_t child,
                                  const struct order *order, guard_callback *callback, void *owner)
{
    struct guard_handle *guard = add_handle(guards, pid, socket);

    /* If this guard is killed we may not be its parent, and learn of orphans by reaping its child.
     */
    guard->adopted_child = child;
    pid_list_add(&guards->spared, child);
    order_send(socket, order, NULL);
    make_busy(guard, callback, owner);
    return guard;
}

void guard_order(struct guard_handle *guard, enum order_kind kind)
{
    guard->is_reusable &= kind != ORDER_DISOWN;
    order_send(guard->socket, &(struct order){.kind = kind}, NULL);
}

void guard_signal(struct guard_handle *guard, int signal)
{
    order_send(guard->socket, &(struct order){.kind = ORDER_SIGNAL, .signal = signal}, NULL);
}

void guard_allow_until(struct guard_handle *guard, int64_t deadline_ms)
{
    order_send(guard->socket, &(struct order){.kind = ORDER_ALLOW, .allowed_until_ms = deadline_ms},
               NULL);
}

void guard_abandon(struct guard_handle *guard)
{
    guard->callback = NULL;
    guard_order(guard, ORDER_KILL);
}

pid_t guard_pid(const struct guard_handle *guard)
{
    return guard->pid;
}
