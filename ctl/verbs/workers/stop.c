/* stop: drains this host's workers of one configuration. */
#include "base/clock.h"
#include "core/daemon/status_socket.h"
#include "ctl/verbs/verb.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

struct stop_settings {
    bool returns_at_once;
    int64_t timeout_ms;
};

static const struct option_table stop_options = {
    "Waiting for them:",
    (const struct option_spec[]){
        {"timeout", "DURATION", option_duration, offsetof(struct stop_settings, timeout_ms),
         "Exit 1 if they still run after this long (default: no limit)", 0},
        {"no-wait", NULL, option_switch, offsetof(struct stop_settings, returns_at_once),
         "Only tell them", 0},
        {0},
    },
};

struct stopping_worker {
    pid_t pid;
    int pidfd;
};

static int send_drain_signal(struct stopping_worker *worker, struct error *error)
{
    if (worker->pid == 0)
        return fail(error, EX_CHECK_FAILED,
                    "a worker of this configuration is out of reach: stop it from its container");
    worker->pidfd = (int)syscall(SYS_pidfd_open, worker->pid, 0);
    if (worker->pidfd >= 0 && kill(worker->pid, STATUS_SOCKET_DRAIN_SIGNAL) == 0)
        return 0;

    int cause = errno;
    if (worker->pidfd >= 0)
        close(worker->pidfd);
    worker->pidfd = -1;
    return cause == ESRCH ? 0
                          : fail(error, EX_CHECK_FAILED, "cannot stop worker %d: %s", worker->pid,
                                 strerror(cause));
}

static bool has_exited(const struct stopping_worker *worker, int64_t deadline_ms)
{
    struct pollfd end = {.fd = worker->pidfd, .events = POLLIN};

    while (poll(&end, 1, (int)smaller(larger(0, deadline_ms - monotonic_ms()), INT32_MAX)) <= 0)
        if (monotonic_ms() >= deadline_ms)
            return false;
    return true;
}

static int await_exit(const struct invocation *call, const struct stopping_worker *worker,
                      int64_t deadline_ms, struct error *error)
{
    enum {
        MOMENT_MS = 500
    };
    const struct stop_settings *settings = call->settings;
    bool is_gone = false;

    if (!settings->returns_at_once) {
        if (!has_exited(worker, smaller(deadline_ms, monotonic_ms() + MOMENT_MS)) &&
            !call->is_json) {
            printf("Waiting for the jobs of worker %d.\n", worker->pid);
            fflush(stdout);
        }
        is_gone = has_exited(worker, deadline_ms);
    }
    close(worker->pidfd);
    if (call->is_json)
        output_json(
            JSON_OBJECT_OF({"pid", json_integer(worker->pid)}, {"stopped", json_boolean(is_gone)}));
    else
        printf("Worker %d %s.\n", worker->pid, is_gone ? "has stopped" : "stops after its jobs");
    if (is_gone || settings->returns_at_once)
        return 0;
    return fail(error, EX_CHECK_FAILED,
                "worker %d is still running: `kill %d` ends its jobs and hands them back",
                worker->pid, worker->pid);
}

static int run_stop(const struct invocation *call, struct error *error)
{
    const struct stop_settings *settings = call->settings;
    int64_t deadline_ms = settings->timeout_ms < 0 ? NEVER : monotonic_ms() + settings->timeout_ms;
    struct instances instances;
    size_t count = 0;
    int status = 0;

    if (instances_find(call->line, STATUS_SOCKET_WORKER, &instances, error) < 0)
        return -1;
    struct stopping_worker *workers = allocate(instances.count, sizeof *workers);
    for (size_t i = 0; i < instances.count; i++) {
        if (instances.items[i].has_our_configuration) {
            workers[count] = (struct stopping_worker){instances.items[i].pid, -1};
            status |= send_drain_signal(&workers[count++], error);
        }
    }
    for (size_t i = 0; i < count; i++)
        if (workers[i].pidfd >= 0)
            status |= await_exit(call, &workers[i], deadline_ms, error);
    if (count == 0 && !call->is_json)
        puts("No worker of this configuration runs on this host.");
    free(workers);
    instances_free(&instances);
    return status;
}

const struct verb verb_stop = {
    .syntax.name = "stop",
    .syntax.summary = "Stop this host's workers of this configuration, after their jobs",
    .syntax.details = "It needs no Redis, and kills no job however often it is run.",
    .shared_flags = TAKES_JSON,
    .syntax.tables = {&stop_options},
    .settings = &(struct stop_settings){.timeout_ms = -1},
    .connects_itself = true,
    .run = run_stop,
};
