/* stop: drains this host's workers of one configuration. */
#include "base/clock.h"
#include "core/daemon/status_socket.h"
#include "ctl/verb.h"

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

struct leaver {
    pid_t pid;
    int pidfd;
};

static int tell(struct leaver *leaver, struct error *error)
{
    if (leaver->pid == 0)
        return fail(error, EX_CHECK_FAILED,
                    "a worker of this configuration is out of reach: stop it from its container");
    leaver->pidfd = (int)syscall(SYS_pidfd_open, leaver->pid, 0);
    if (leaver->pidfd >= 0 && kill(leaver->pid, STATUS_SOCKET_DRAIN_SIGNAL) == 0)
        return 0;

    int cause = errno;
    if (leaver->pidfd >= 0)
        close(leaver->pidfd);
    leaver->pidfd = -1;
    return cause == ESRCH ? 0
                          : fail(error, EX_CHECK_FAILED, "cannot stop worker %d: %s", leaver->pid,
                                 strerror(cause));
}

static bool has_left(const struct leaver *leaver, int64_t deadline_ms)
{
    struct pollfd end = {.fd = leaver->pidfd, .events = POLLIN};

    while (poll(&end, 1, (int)smaller(larger(0, deadline_ms - monotonic_ms()), INT32_MAX)) <= 0)
        if (monotonic_ms() >= deadline_ms)
            return false;
    return true;
}

static int see_off(const struct invocation *call, const struct leaver *leaver, int64_t deadline_ms,
                   struct error *error)
{
    enum {
        MOMENT_MS = 500
    };
    const struct stop_settings *settings = call->settings;
    bool is_gone = false;

    if (!settings->returns_at_once) {
        if (!has_left(leaver, smaller(deadline_ms, monotonic_ms() + MOMENT_MS)) && !call->is_json) {
            printf("Waiting for the jobs of worker %d.\n", leaver->pid);
            fflush(stdout);
        }
        is_gone = has_left(leaver, deadline_ms);
    }
    close(leaver->pidfd);
    if (call->is_json)
        output_json(
            JSON_OBJECT_OF({"pid", json_integer(leaver->pid)}, {"stopped", json_boolean(is_gone)}));
    else
        printf("Worker %d %s.\n", leaver->pid, is_gone ? "has stopped" : "stops after its jobs");
    if (is_gone || settings->returns_at_once)
        return 0;
    return fail(error, EX_CHECK_FAILED,
                "worker %d is still running: `kill %d` ends its jobs and hands them back",
                leaver->pid, leaver->pid);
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
    struct leaver *leavers = allocate(instances.count, sizeof *leavers);
    for (size_t i = 0; i < instances.count; i++) {
        if (instances.items[i].has_our_configuration) {
            leavers[count] = (struct leaver){instances.items[i].pid, -1};
            status |= tell(&leavers[count++], error);
        }
    }
    for (size_t i = 0; i < count; i++)
        if (leavers[i].pidfd >= 0)
            status |= see_off(call, &leavers[i], deadline_ms, error);
    if (count == 0 && !call->is_json)
        puts("No worker of this configuration runs on this host.");
    free(leavers);
    instances_free(&instances);
    return status;
}

const struct verb verb_stop = {
    .name = "stop",
    .summary = "Stop this host's workers of this configuration, after their jobs",
    .details = "It needs no Redis, and kills no job however often it is run.",
    .shared_flags = TAKES_JSON,
    .options = OPTIONS(&stop_options),
    .settings = &(struct stop_settings){.timeout_ms = -1},
    .connects_itself = true,
    .run = run_stop,
};
