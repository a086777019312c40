#include "worker/laravel/horizon_monitor.h"

#include "core/laravel/horizon.h"
#include "worker/run/resident.h"

#include <stdlib.h>

struct monitor {
    struct horizon_monitors *all;
    const struct laravel_app *app;
    struct resident *runner;
    struct buffer description; /* empty if the application needs no monitor any more */
    struct timer *step;
    SLIST_ENTRY(monitor) entry;
};

struct horizon_monitors {
    struct guards *guards;
    const struct monitors_listener *listener;
    void *owner;
    SLIST_HEAD(, monitor) list;
    bool has_news; /* for monitors_free */
};

static void on_change(void *owner)
{
    timer_start_soon(((struct monitor *)owner)->step);
}

static void step(void *owner)
{
    struct monitor *monitor = owner;

    if (monitor->description.size > 0)
        resident_type.scale(&monitor->runner->base, 0);
    else
        resident_type.retire(&monitor->runner->base);
    monitor->all->has_news = true;
}

static void describe_to(const struct monitor *monitor, struct handler *handler)
{
    if (handler->state == HANDLER_ACTIVE && handler_has_booted(handler))
        buffer_add(stream_output(process_channel(handler->process)),
                   buffer_span(&monitor->description));
}

static bool take_line(struct handler *handler, struct span line)
{
    const struct monitor *monitor = handler->runner->owner;
    const struct horizon_monitors *all = monitor->all;
    struct span verb = NO_SPAN, rest = span_trim(line);
    json_t *plan;

    span_split(&rest, ' ', &verb);
    if (handler->state != HANDLER_ACTIVE)
        return true;
    if (span_equals(verb, SPAN("describe")))
        describe_to(monitor, handler);
    else if (span_equals(verb, SPAN("plan")) && (plan = json_parse(rest)))
        all->listener->on_plan(all->owner, plan);
    else if (span_equals(verb, SPAN("terminate")))
        all->listener->on_terminate(all->owner);
    else if (span_equals(verb, SPAN("pause")) || span_equals(verb, SPAN("continue")))
        all->listener->on_pause(all->owner, span_equals(verb, SPAN("pause")));
    else
        return false;
    return true;
}

static void add_monitor(struct horizon_monitors *all, const struct laravel_app *app,
                        const char *environment)
{
    static const struct runner_listener listener = {.on_change = on_change};
    static const struct handler_protocol protocol = {.take_line = take_line};
    struct monitor *monitor = allocate(1, sizeof *monitor);
    char **argv = laravel_command(
        app, (const char *const[]){"horizon-monitor", "horizon", environment, NULL});
    const struct process_spec spec = {
        .argv = argv, .folder = app->folder, .input = laravel_input()};
    const struct runner base = {.guards = all->guards, .listener = &listener, .owner = monitor};

    *monitor = (struct monitor){
        .all = all,
        .app = app,
        .runner = allocate(1, sizeof(struct resident)),
        .step = timer_new(guards_base(all->guards), step, monitor),
    };
    resident_init(monitor->runner, &base,
                  &(struct handler_settings){exec_launcher_new(spec), .protocol = &protocol}, 1);
    SLIST_INSERT_HEAD(&all->list, monitor, entry);
    texts_free(argv);
}

static bool is_in_app(const struct pool_spec *spec, const struct laravel_app *app)
{
    return spec->settings.app && strcmp(spec->settings.app->folder, app->folder) == 0;
}

static json_t *describe_pool(const struct pool_spec *spec)
{
    const struct pool_settings *settings = &spec->settings;
    const char *connection = settings->app->connection;

    return JSON_OBJECT_OF(
        {"name", json_c_text(spec->key)},
        {"connection", connection ? json_c_text(connection) : NULL},
        {"queue", json_c_text(settings->queues)},
        {"is_balanced", json_boolean(settings->min_per_queue > 0 || settings->weights.count > 0)},
        {"concurrency", json_integer(settings->concurrency)},
        {"min_per_queue", json_integer(settings->min_per_queue)},
        {"timeout", json_seconds(settings->policy.timeout_ms)});
}

static void update(struct monitor *monitor, const struct pool_config *config, bool is_paused)
{
    json_t *pools = json_array();
    struct handler *handler;

    for (size_t i = 0; i < config->count; i++)
        if (is_in_app(&config->specs[i], monitor->app))
            json_array_append_new(pools, describe_pool(&config->specs[i]));
    buffer_clear(&monitor->description);
    if (json_array_size(pools) > 0)
        json_write_line(&monitor->description,
                        JSON_OBJECT_OF({"follows_plan", json_boolean(config->horizon.plan)},
                                       {"is_paused", json_boolean(is_paused)},
                                       {"pools", json_incref(pools)}));
    json_decref(pools);
    TAILQ_FOREACH (handler, &monitor->runner->handlers, entry)
        describe_to(monitor, handler);
    on_change(monitor);
}

void monitors_update(struct horizon_monitors *monitors, const struct pool_config *config,
                     bool is_paused)
{
    struct monitor *monitor;

    for (const struct pool_spec *spec = config->specs; spec < config->specs + config->count;
         spec++) {
        const struct laravel_app *app = spec->settings.app;

        SLIST_FOREACH(monitor, &monitors->list, entry)
        if (is_in_app(spec, monitor->app))
            break;
        if (!monitor && app && (config->horizon.plan || horizon_is_installed(app)))
            add_monitor(monitors, app, config->horizon.environment);
    }
    SLIST_FOREACH(monitor, &monitors->list, entry)
    update(monitor, config, is_paused);
}

void monitors_restart(struct horizon_monitors *monitors)
{
    struct monitor *monitor;

    SLIST_FOREACH(monitor, &monitors->list, entry)
    {
        resident_type.retire(&monitor->runner->base);
        on_change(monitor);
    }
}

struct horizon_monitors *monitors_new(struct guards *guards,
                                      const struct monitors_listener *listener, void *owner)
{
    struct horizon_monitors *monitors = allocate(1, sizeof *monitors);

    *monitors = (struct horizon_monitors){.guards = guards, .listener = listener, .owner = owner};
    return monitors;
}

void monitors_free(struct horizon_monitors *monitors)
{
    struct monitor *monitor;

    if (!monitors)
        return;
    SLIST_FOREACH(monitor, &monitors->list, entry)
    buffer_free(&monitor->description);
    monitors_restart(monitors);
    while ((monitor = SLIST_FIRST(&monitors->list))) {
        while (monitor->runner->base.process_count > 0) {
            monitors->has_news = false;
            loop_run_until(guards_base(monitors->guards), &monitors->has_news);
        }
        SLIST_REMOVE_HEAD(&monitors->list, entry);
        resident_type.free(&monitor->runner->base);
        timer_free(monitor->step);
        free(monitor);
    }
    free(monitors);
}
