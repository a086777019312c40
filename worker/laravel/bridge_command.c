#include "worker/laravel/bridge_command.h"

#include "proto/keys.h"

#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>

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

static char *backoff_flag(const struct backoff *backoff)
{
    struct buffer flag = {0};

    buffer_printf(&flag, "--backoff=%" PRId64, seconds_in(backoff_at(backoff, 0)));
    for (size_t i = 1; i < backoff_count(backoff); i++)
        buffer_printf(&flag, ",%" PRId64, seconds_in(backoff_at(backoff, i)));
    return flag.data;
}

const char *bridge_work_mode(const struct pool_settings *settings)
{
    cpu_set_t cores;
    bool has_spare_core = sched_getaffinity(0, sizeof cores, &cores) == 0 &&
                          CPU_COUNT(&cores) > settings->concurrency;
    return has_spare_core ? "work-awake" : "work";
}

struct launcher *bridge_launcher_new(const struct pool_settings *settings, const char *mode,
                                     struct forker *forker)
{
    const struct laravel_app *app = settings->app;
    const char *name = settings->worker_name ? settings->worker_name : settings->name;
    char *flags[] = {
        queue_flag(settings),
        backoff_flag(&settings->policy.backoff),
        text_format("--tries=%" PRId64, settings->policy.tries),
        text_format("--timeout=%" PRId64, seconds_in(settings->policy.timeout_ms)),
        text_format("--sleep=%g", (double)settings->sleep_ms / 1000),
        text_format("--name=%s", name ? name : "default"),
        text_format("--memory=%" PRId64, (settings->memory_bytes + (1 << 20) - 1) >> 20),
    };
    const char *words[COUNT_OF(flags) + MAX_CONSOLE_WORDS + 7] = {mode, "queue:work"};
    size_t count = 2;

    if (app->connection)
        words[count++] = app->connection;
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        words[count++] = flags[i];
    count += artisan_flags_console_words(&settings->artisan, words + count);
    if (settings->memory_percentage) {
        words[count++] = "--memory"; /* the last one counts */
        words[count++] = settings->memory_percentage;
    }
    if (settings->ignores_maintenance)
        words[count++] = "--force";

    char **argv = laravel_command(app, words);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        free(flags[i]);
    struct launcher *launcher =
        fork_launcher_new((struct process_spec){.argv = argv,
                                                .folder = app->folder,
                                                .nice = (int)settings->nice,
                                                .input = laravel_input(),
                                                .awaits_descendants = true,
                                                .memory_bytes = settings->memory_kill_bytes},
                          forker, count + (app->environment != NULL));
    texts_free(argv);
    return launcher;
}

struct forker *bridge_forker(struct guards *guards, const struct pool_settings *settings)
{
    const struct laravel_app *app = settings->app;
    char **argv = laravel_template_command(app);
    struct forker *forker = forker_hold(guards, &(struct process_spec){.argv = argv,
                                                                       .folder = app->folder,
                                                                       .nice = (int)settings->nice,
                                                                       .input = laravel_input()});

    texts_free(argv);
    return forker;
}
