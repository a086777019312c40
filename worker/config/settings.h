/* What a pool is told to do: its flags, and whether they make sense together. */
#pragma once

#include "core/config/document.h"
#include "core/laravel/application.h"
#include "core/store/queue/settings/declaration.h"
#include "worker/config/artisan_flags.h"
#include "worker/job/policy.h"

/* A limit that was not given, until pool_settings_complete. */
enum {
    UNSET = -1
};

/* What it points to is not owned. A limit of 0 is none. */
struct pool_settings {
    const char *queues;
    const struct declarations *declarations; /* of any queues, not only its own */
    struct number_list weights;
    int64_t concurrency;
    int64_t min_per_queue;
    struct policy policy;
    int64_t lease_ms;
    int64_t sleep_ms;
    int64_t rest_ms;
    const char *name;
    bool ignores_maintenance;

    struct document *file; /* that names its handlers, and keeps its strings; NULL if flags do */
    char *const *handler;
    bool is_resident;
    int64_t min_handlers;
    const char *job_folder;
    struct laravel_choice laravel;
    const struct laravel_app *app; /* that runs its jobs, or NULL */
    struct artisan_flags artisan;
    const char *worker_name; /* what the application knows it as, if not `name` */
    bool never_forks;
    bool isolates_jobs;
    bool allows_commands;
    int64_t nice;
    int64_t memory_bytes;
    const char *memory_percentage; /* of PHP's memory_limit, in place of `memory_bytes`; or NULL */
    int64_t memory_kill_bytes;
    int64_t handler_jobs; /* --max-jobs and --max-time, in a pool of queue.yaml */
    int64_t handler_time_ms;

    bool runs_once;
    bool stops_when_empty;
    bool drains;
    int64_t max_jobs;
    int64_t max_time_ms;
    int64_t max_empty_ms;
    int64_t grace_ms; /* negative for no limit */
    bool is_daemon;   /* accepted for artisan's sake */
};

extern const struct pool_settings pool_defaults;
extern const struct option_table pool_options;

/* Checks the settings, and fills in those that follow from others or from the current folder. */
int pool_settings_complete(struct pool_settings *settings, struct error *error);

/* Where its handlers run, and defaults are looked for; NULL for the current folder. */
static inline const char *pool_settings_folder(const struct pool_settings *settings)
{
    return settings->file ? settings->file->folder : NULL;
}

/* Whether the pool ends by itself when it runs out of jobs. */
static inline bool pool_settings_end_when_dry(const struct pool_settings *settings)
{
    return settings->stops_when_empty || settings->drains;
}

/* Adds how the pool runs jobs, in words. */
void pool_settings_describe(const struct pool_settings *settings, struct buffer *out);
