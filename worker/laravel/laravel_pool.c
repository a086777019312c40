#include "worker/laravel/laravel_pool.h"

#include "base/clock.h"
#include "core/daemon/log.h"
#include "core/redis/connection/address.h"
#include "core/startup/location.h"
#include "proto/keys.h"

#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>

enum {
    DEFAULT_TIMEOUT_MS = 60000,
    DEFAULT_MEMORY_BYTES = 128 << 20,
};

int laravel_pool_complete(struct pool_settings *settings, struct laravel_app *app,
                          struct error *error)
{
    if (app && !settings->handler && !settings->job_folder && !settings->is_resident) {
        if (laravel_locate(app, error) < 0 || laravel_check_served(app, error) < 0)
            return -1;
        settings->app = app;
        if (settings->policy.timeout_ms == UNSET)
            settings->policy.timeout_ms = DEFAULT_TIMEOUT_MS;
        if (settings->memory_bytes == UNSET) {
            int64_t kill_bytes = settings->memory_kill_bytes =
                larger(0, settings->memory_kill_bytes);
            settings->memory_bytes =
                smaller(DEFAULT_MEMORY_BYTES, kill_bytes ? kill_bytes : INT64_MAX);
        }
    }
    settings->queues = location_queues(app, settings->queues);
    return 0;
}

void laravel_pool_check_location(const struct pool_settings *settings, const struct store *store)
{
    const struct laravel_app *app = settings->app;
    struct redis_address own = {0};
    struct error ignored;

    if (app && redis_address_parse(app->url, &own, &ignored) == 0 &&
        (strcmp(own.display, redis_display(store->redis)) != 0 ||
         strcmp(app->prefix, store->prefix) != 0))
        log_warning("the application sends its jobs to %s with the prefix '%s'; if this worker "
                    "should look there, remove --redis and --prefix, or REDIS_URL and REDIS_PREFIX",
                    own.display, app->prefix);
    redis_address_free(&own);
}

/* PHP counts whole seconds. */
static int64_t seconds_in(int64_t ms)
{
    return (ms + 999) / 1000;
}

static char *queue_flag(const struct pool_settings *settings)
{
    char **names = queue_names_split(settings->queues, &(size_t){0});
    struct buffer flag = {0};

    for (char **name = names; *name; name++)
        buffer_printf(&flag, "%s%s", name == names ? "--queue=" : ",", *name);
    texts_free(names);
    return flag.data;
}

static char *backoff_flag(const struct number_list *backoff_ms)
{
    struct buffer flag = {0};

    buffer_printf(&flag, "--backoff=%" PRId64, seconds_in(number_list_at(backoff_ms, 0)));
    for (size_t i = 1; i < backoff_ms->count; i++)
        buffer_printf(&flag, ",%" PRId64, seconds_in(number_list_at(backoff_ms, i)));
    return flag.data;
}

const char *laravel_work_mode(const struct pool_settings *settings)
{
    cpu_set_t cores;
    bool has_spare_core = sched_getaffinity(0, sizeof cores, &cores) == 0 &&
                          CPU_COUNT(&cores) > settings->concurrency;
    return has_spare_core ? "work-awake" : "work";
}

char **laravel_pool_bridge(const struct pool_settings *settings, const char *mode,
                           struct handler_settings *handler)
{
    const struct laravel_app *app = settings->app;
    char *flags[] = {
        queue_flag(settings),
        backoff_flag(&settings->policy.backoff_ms),
        text_format("--tries=%" PRId64, settings->policy.tries),
        text_format("--timeout=%" PRId64, seconds_in(settings->policy.timeout_ms)),
        text_format("--sleep=%g", (double)settings->sleep_ms / 1000),
        text_format("--name=%s", settings->name ? settings->name : "default"),
        text_format("--memory=%d", INT32_MAX), /* we measure it from outside */
    };
    const char *words[COUNT_OF(flags) + 5] = {mode, "queue:work"};
    size_t count = 2;

    if (app->connection)
        words[count++] = app->connection;
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        words[count++] = flags[i];
    if (settings->ignores_maintenance)
        words[count] = "--force";

    char **argv = laravel_command(app, words);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        free(flags[i]);
    handler->argv = argv;
    handler->folder = app->folder;
    handler->is_bridge = true;
    return argv;
}
