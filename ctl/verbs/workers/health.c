/* health: this host's workers or schedulers, for a probe. */
#include "base/clock.h"
#include "core/daemon/status_socket.h"
#include "core/startup/location.h"
#include "ctl/verbs/verb.h"

struct health_settings {
    bool is_liveness;
    bool is_for_schedulers;
    int64_t pid;
    const char *name;
    int64_t timeout_ms;
};

#define FIELD(name) offsetof(struct health_settings, name)

static const struct option_table health_options = {
    "What to check:",
    (const struct option_spec[]){
        {"live", NULL, option_switch, FIELD(is_liveness),
         "Only that it answers, whatever Redis does", 0},
        {"scheduler", NULL, option_switch, FIELD(is_for_schedulers),
         "Each `queue-schedule work`, in place of the workers", 0},
        {"pid", "PID", option_positive, FIELD(pid), "The one with this process id", 0},
        {"name", "NAME", option_text, FIELD(name), "The workers with this --name, or this pool", 0},
        {"timeout", "DURATION", option_duration, FIELD(timeout_ms),
         "How long to wait for an answer (default: 3s)", 0},
        {0},
    },
};

static const char *noun_of(const struct health_settings *settings)
{
    return settings->is_for_schedulers ? "scheduler" : "worker";
}

static bool is_chosen(const struct health_settings *settings, struct instance *instance,
                      int64_t deadline_ms)
{
    if (settings->pid ? instance->pid != settings->pid
                      : !settings->name && !instance->has_our_configuration)
        return false;
    instance_await_report(instance, deadline_ms);
    return !settings->name ||
           list_position(span_of(instance->report.names), span_of(settings->name)) >= 0;
}

static const char *problem_of(const struct instance *instance, bool is_liveness)
{
    if (!instance->has_answered)
        return "it does not answer";
    return is_liveness || !*instance->report.problem ? NULL : instance->report.problem;
}

static int fail_none_running(const struct health_settings *settings, struct error *error)
{
    if (settings->name)
        return fail(error, EX_CHECK_FAILED, "no worker named %s answers on this host",
                    settings->name);
    if (settings->pid)
        return fail(error, EX_CHECK_FAILED, "no %s on this host has that process id",
                    noun_of(settings));
    return fail(error, EX_CHECK_FAILED,
                "no %s of this configuration runs on this host: ask from its folder, or with its "
                "--config%s or --pid",
                noun_of(settings), settings->is_for_schedulers ? "" : ", --name");
}

static int check_instances(const struct invocation *call, struct instances *instances,
                           struct error *error)
{
    static const struct column columns[] = {
        {"pid", "pid", CELL_PLAIN},
        {"name", "name", CELL_OPTIONAL},
        {"healthy", "healthy", CELL_PLAIN},
        {"problem", "problem", CELL_OPTIONAL},
        {0},
    };
    const struct health_settings *settings = call->settings;
    int64_t deadline_ms = monotonic_ms() + settings->timeout_ms;
    struct table *table = table_new(columns, call->is_json);
    size_t count = 0;
    int status = 0;

    for (size_t i = 0; i < instances->count; i++) {
        struct instance *instance = &instances->items[i];
        if (!is_chosen(settings, instance, deadline_ms))
            continue;

        const char *problem = problem_of(instance, settings->is_liveness);
        table_add(table, JSON_OBJECT_OF({"pid", json_integer(instance->pid)},
                                        {"name", json_c_text(instance->report.names)},
                                        {"healthy", json_boolean(!problem)},
                                        {"problem", json_c_text(problem)}));
        if (problem)
            status = fail(error, EX_CHECK_FAILED, "%s %d: %s", noun_of(settings), instance->pid,
                          problem);
        count++;
    }
    table_finish(table, NULL);
    return count > 0 ? status : fail_none_running(settings, error);
}

/* An idle worker takes some seconds to notice an outage. */
static int check_redis(const struct invocation *call, struct error *error)
{
    const struct health_settings *settings = call->settings;
    struct location_hints hints = {.is_for_locks = settings->is_for_schedulers};
    struct location location;

    if (location_resolve_with_hints(call->line, &hints, &location, error) < 0)
        return -1;
    struct store *store =
        location_new_store(&location, call->base, larger(1, settings->timeout_ms), error);
    location_free(&location);
    if (!store)
        return -1;

    int status = redis_connect_and_wait(store->redis, error);
    store_free(store);
    if (status < 0)
        error->status = EX_CHECK_FAILED;
    return status;
}

static int run_health(const struct invocation *call, struct error *error)
{
    const struct health_settings *settings = call->settings;
    enum status_socket_role role =
        settings->is_for_schedulers ? STATUS_SOCKET_SCHEDULER : STATUS_SOCKET_WORKER;
    struct instances instances;

    if (settings->is_for_schedulers && settings->name)
        return fail(error, EX_USAGE, "a scheduler has no --name: give its --config or --pid");
    if ((!settings->is_liveness && check_redis(call, error) < 0) ||
        instances_find(call->line, role, &instances, error) < 0)
        return -1;

    int status = check_instances(call, &instances, error);
    instances_free(&instances);
    return status;
}

const struct verb verb_health = {
    .syntax.name = "health",
    .syntax.summary = "Exit 1 unless this host's workers can work",
    .syntax.details =
        "It asks the workers of this configuration, of which there must be one. One that "
        "is paused, stopping or long busy is healthy.",
    .shared_flags = TAKES_JSON,
    .syntax.tables = {&health_options},
    .settings = &(struct health_settings){.timeout_ms = 3000},
    .connects_itself = true,
    .run = run_health,
};
