#include "worker/config/banner.h"

#include "core/daemon/log.h"
#include "core/redis/connection/address.h"
#include "core/store/queue/queues.h"
#include "proto/keys.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    MAX_HINTS = 5
};

/* Flags or the environment may have sent the pool to other keys than its application uses. */
static void check_location(const struct pool_settings *settings, const struct store *store)
{
    const struct laravel_app *app = settings->app;
    struct redis_address own = {0};
    struct error ignored;

    if (app && app->url && redis_address_parse(app->url, &own, &ignored) == 0 &&
        (strcmp(own.display, redis_display(store->redis)) != 0 ||
         strcmp(app->prefix, store->prefix) != 0))
        log_warning("the application sends its jobs to %s with the prefix '%s'; if this worker "
                    "should look there, remove --redis and --prefix, or REDIS_URL and REDIS_PREFIX",
                    own.display, app->prefix);
    redis_address_free(&own);
}

void banner_log(const struct store *store, const struct pool_settings *settings)
{
    struct key_space space = store_key_space(store);
    struct buffer line = {0};
    size_t count;
    char **queues = queue_names_split(settings->queues, &count);

    if (settings->name)
        buffer_printf(&line, "%s: ", settings->name);
    buffer_printf(&line, "on %s, watching ", redis_display(store->redis));
    for (size_t i = 0; i < count; i++) {
        char *key = key_of_queue(&space, queues[i], "");
        buffer_printf(&line, "%s%s", key, i + 1 < count ? ", " : "; ");
        free(key);
    }
    pool_settings_describe(settings, &line);
    log_info("%s", buffer_text(&line));
    check_location(settings, store);
    if (queue_names_warning(settings->queues))
        log_warning("%s", queue_names_warning(settings->queues));
    buffer_free(&line);
    texts_free(queues);
}

static bool has_jobs(struct store *store, const char *name)
{
    struct store_queue *queue = store_queue_new(store, name);
    struct queue_counts counts;
    struct error ignored;
    bool is_empty =
        queue_count(queue, &counts, &ignored) == 0 && queue_counts_unfinished(&counts) == 0;

    store_queue_free(queue);
    return !is_empty;
}

static void log_hint(void *owner, struct span prefix, struct span name)
{
    int *count = owner;

    if (++*count <= MAX_HINTS)
        log_info("nothing to do here, but jobs are waiting at --prefix='%.*s' --queue='%.*s'",
                 SPAN_ARGS(prefix), SPAN_ARGS(name));
}

void banner_hint(struct store *store, const struct pool_settings *settings)
{
    if (log_is_quiet() || !isatty(STDOUT_FILENO))
        return;

    size_t count;
    char **queues = queue_names_split(settings->queues, &count);
    bool is_idle = true;
    for (size_t i = 0; i < count && is_idle; i++)
        is_idle = !has_jobs(store, queues[i]);
    texts_free(queues);

    struct error ignored;
    if (is_idle)
        queues_find_ready(store, log_hint, &(int){0}, &ignored);
}
