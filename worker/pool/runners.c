#include "worker/pool/runners.h"

#include "worker/laravel/laravel_runner.h"
#include "worker/run/one_shot.h"
#include "worker/run/resident.h"

struct runner *runners_new_one_shot(const struct runner *base, const struct pool_settings *settings)
{
    const struct one_shot_settings one_shot = {
        .handler = settings->is_resident ? NULL : settings->handler,
        .folder = pool_settings_folder(settings),
        .job_folder = settings->job_folder,
        .allows_commands = settings->allows_commands,
        .nice = (int)settings->nice,
        .memory_bytes =
            settings->memory_bytes ? settings->memory_bytes : settings->memory_kill_bytes,
    };
    return one_shot_new(base, &one_shot);
}

struct runner *runners_new_long_lived(const struct runner *base, struct store *store,
                                      const struct pool_settings *settings)
{
    struct handler_settings handler = {
        .max_jobs = settings->isolates_jobs ? 1 : settings->handler_jobs,
        .max_life_ms = settings->handler_time_ms,
        .memory_bytes = settings->memory_bytes,
    };

    if (settings->app)
        return laravel_runner_new(base, handler, store, settings);
    if (!settings->is_resident)
        return NULL;
    handler.launcher =
        exec_launcher_new((struct process_spec){.argv = settings->handler,
                                                .folder = pool_settings_folder(settings),
                                                .nice = (int)settings->nice,
                                                .memory_bytes = settings->memory_kill_bytes});
    return resident_init(allocate(1, sizeof(struct resident)), base, &handler,
                         (size_t)settings->min_handlers);
}
