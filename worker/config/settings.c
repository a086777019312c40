#include "worker/config/settings.h"

#include "base/clock.h"
#include "core/lease/lease_timing.h"
#include "core/process/exit_reason.h"
#include "core/startup/location.h"
#include "proto/keys.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    SHORTEST_LEASE_MS = 500,
    SHORTEST_SLEEP_MS = 10,
    MAX_CONCURRENCY = 1000000,
    NICE_RANGE = PRIO_MAX - PRIO_MIN,
};

#define DEFAULT_JOB_FOLDER "./jobs"

const struct pool_settings pool_defaults = {
    .concurrency = 1,
    .policy = {.tries = 1, .timeout_ms = UNSET},
    .lease_ms = DEFAULT_LEASE_MS,
    .sleep_ms = 1000,
    .min_handlers = 1,
    .memory_bytes = UNSET,
    .memory_kill_bytes = UNSET,
    .grace_ms = -1,
};

static int read_nice(const char *text, void *field, struct error *error)
{
    int64_t steps;

    if (!span_to_count(span_of(text + (*text == '-')), &steps))
        return fail(error, EX_USAGE, "\"%s\" is not a whole number", text);
    *(int64_t *)field = smaller(steps, NICE_RANGE) * (*text == '-' ? -1 : 1);
    return 0;
}

/* Its field is the whole of the settings. */
static int read_memory(const char *text, void *field, struct error *error)
{
    struct pool_settings *settings = field;
    char *end;

    settings->memory_percentage = strchr(text, '%') ? text : NULL;
    settings->memory_bytes = 0;
    if (!settings->memory_percentage)
        return option_size(text, &settings->memory_bytes, error);
    if (isdigit((unsigned char)*text) && strtod(text, &end) > 0 && strcmp(end, "%") == 0)
        return 0;
    return fail(error, EX_USAGE, "\"%s\" is not a percentage above 0", text);
}

#define FIELD(name) offsetof(struct pool_settings, name)

const struct option_table pool_options = {
    "Which jobs to run, and how:",
    (const struct option_spec[]){
        {"queue", "NAME,...", option_queues, FIELD(queues),
         "The queues, most urgent first (default: default)", 0},
        {"weights", "N,...", option_positives, FIELD(weights),
         "Share the work among the queues in these proportions instead", 0},
        {"concurrency", "N", option_positive, FIELD(concurrency), "Jobs at once (default: 1)", 0},
        {"min-per-queue", "N", option_count, FIELD(min_per_queue),
         "Slots for each queue that the other queues cannot take", 0},
        {"jobs", "DIR", option_text, FIELD(job_folder),
         "The job NAME runs DIR/NAME, with or without an extension", 0},
        {"resident", NULL, option_switch, FIELD(is_resident),
         "PROGRAM is long-lived, and reads jobs from descriptor 3", 0},
        {"min-handlers", "N", option_count, FIELD(min_handlers),
         "Resident handlers to keep when idle (default: 1)", 0},
        {"isolate", NULL, option_switch, FIELD(isolates_jobs),
         "Give each job a new PHP process, or a new resident handler", 0},
        {"no-fork", NULL, option_switch, FIELD(never_forks),
         "Boot each PHP process by itself, instead of forking all from one boot", 0},
        {"allow-commands", NULL, option_switch, FIELD(allows_commands),
         "Also run what `dispatch -- PROGRAM` sent", 0},
        {"tries", "N", option_count, FIELD(policy.tries),
         "Attempts before a job fails; 0 is no limit (default: 1)", 0},
        {"backoff", "DURATION,...", option_backoff, FIELD(policy.backoff),
         "Waits before the second attempt, the third and so on; 1s..1h doubles, with jitter "
         "(default: 0; growing if tries have "
         "no limit)",
         0},
        {"delay", "DURATION,...", option_backoff, FIELD(policy.backoff),
         "Artisan's old name for --backoff", 0},
        {"timeout", "DURATION", option_duration, FIELD(policy.timeout_ms),
         "The longest that an attempt may run (default: no limit; 60s for Laravel)", 0},
        {"memory", "SIZE", read_memory, 0,
         "Kill a one-shot handler past this; replace a resident one (default: no limit; 128 for "
         "Laravel)",
         0},
        {"memory-kill", "SIZE", option_size, FIELD(memory_kill_bytes),
         "Kill a resident handler mid-job past this (default: twice --memory; no limit for "
         "Laravel)",
         0},
        {"nice", "N", read_nice, FIELD(nice), "Add this to the niceness of handlers", 0},
        {"lease", "DURATION", option_duration, FIELD(lease_ms),
         "How soon others take up this worker's jobs if it dies (default: 15s)", 0},
        {"sleep", "DURATION", option_duration, FIELD(sleep_ms),
         "How often to poll, for jobs pushed without a wake-up (default: 1s)", 0},
        {"rest", "DURATION", option_duration, FIELD(rest_ms), "Pause after each job", 0},
        {"once", NULL, option_switch, FIELD(runs_once), "Run one job, if there is one, and exit",
         0},
        {"stop-when-empty", NULL, option_switch, FIELD(stops_when_empty),
         "Exit when no job is ready, due, expired or running here", 0},
        {"stop-when-empty-for", "DURATION", option_duration, FIELD(max_empty_ms),
         "Like --stop-when-empty, but not until no job has run for this long", 0},
        {"drain", NULL, option_switch, FIELD(drains),
         "Exit when the delayed and reserved jobs are done too", 0},
        {"max-jobs", "N", option_count, FIELD(max_jobs), "Exit after this many jobs", 0},
        {"max-time", "DURATION", option_duration, FIELD(max_time_ms),
         "Take no more jobs after this long, and exit", 0},
        {"grace", "DURATION", option_duration, FIELD(grace_ms),
         "How long running jobs get after TERM (default: no limit)", 0},
        {"force", NULL, option_switch, FIELD(ignores_maintenance), "Work in maintenance mode too",
         0},
        {"name", "NAME", option_text, FIELD(name), "What to call this worker", 0},
        {"daemon", NULL, option_switch, FIELD(is_daemon), "Ignored, as by artisan", 0},
        {0},
    },
};

static bool is_folder(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && S_ISDIR(file.st_mode);
}

/* A path that starts from the pool's folder, as this process must spell it. */
static const char *path_in_folder(const struct pool_settings *settings, const char *path)
{
    if (!settings->file || *path == '/' || !strchr(path, '/'))
        return path;
    path += span_starts_with(span_of(path), SPAN("./")) ? 2 : 0;
    return document_keep(settings->file, text_format("%s/%s", settings->file->folder, path));
}

static int check_handlers(struct pool_settings *settings, struct error *error)
{
    if (settings->app)
        return 0;
    if (settings->memory_percentage)
        return fail(error, EX_USAGE,
                    "--memory=%s is a share of PHP's memory_limit, so it is only for Laravel's "
                    "jobs: give a size",
                    settings->memory_percentage);
    if (settings->handler && !*settings->handler)
        return fail(error, EX_USAGE, "a program must follow --");
    if (settings->handler && settings->job_folder)
        return fail(error, EX_USAGE, "give --jobs or a program after --, not both");
    if (settings->is_resident && !settings->handler)
        return fail(error, EX_USAGE, "--resident needs a program: --resident -- PROGRAM");
    if (settings->handler)
        return exit_reason_check_program(path_in_folder(settings, *settings->handler), error);

    if (settings->job_folder && !is_folder(settings->job_folder))
        return fail(error, EX_CONFIG, "--jobs: %s is not a folder", settings->job_folder);

    const char *default_folder = path_in_folder(settings, DEFAULT_JOB_FOLDER);
    if (!settings->job_folder && is_folder(default_folder)) {
        if (config_trust_folder(path_in_folder(settings, "./"), default_folder, error) == 0)
            settings->job_folder = default_folder;
        else if (!settings->allows_commands)
            return -1;
    }
    if (settings->job_folder || settings->allows_commands)
        return 0;
    if (settings->file)
        return fail(error, EX_CONFIG,
                    "it has no way to run a job: give it `jobs: DIR`, "
                    "`handler: PROGRAM`, `laravel: DIR` or `allow-commands: true`");
    return fail(error, EX_CONFIG,
                "there is no way to run a job here. Use one of:\n"
                "  queue-work --jobs=DIR               job NAME runs DIR/NAME (default: ./jobs)\n"
                "  queue-work -- PROGRAM               one program for every job\n"
                "  queue-work --resident -- PROGRAM    long-lived handlers\n"
                "  queue-work --laravel=DIR            an application's PHP jobs (default: here)\n"
                "  queue-work --allow-commands         what `dispatch -- PROGRAM` sent");
}

static int check_numbers(const struct pool_settings *settings, struct error *error)
{
    size_t queue_count;
    texts_free(queue_names_split(settings->queues, &queue_count));

    if (settings->weights.count > 0 && settings->weights.count != queue_count)
        return fail(error, EX_USAGE, "--weights needs a number for each queue: %zu, not %zu",
                    queue_count, settings->weights.count);
    if (settings->lease_ms < SHORTEST_LEASE_MS)
        return fail(error, EX_USAGE, "--lease must be at least %dms", SHORTEST_LEASE_MS);
    if (settings->concurrency > MAX_CONCURRENCY)
        return fail(error, EX_USAGE, "--concurrency can be %d at most", MAX_CONCURRENCY);
    if (settings->min_handlers > settings->concurrency)
        return fail(error, EX_USAGE, "--min-handlers cannot be more than --concurrency");
    if (settings->min_per_queue > settings->concurrency / (int64_t)queue_count)
        return fail(error, EX_USAGE,
                    "--min-per-queue for each of %zu queues cannot be more than --concurrency",
                    queue_count);
    if (settings->memory_kill_bytes > 0 && settings->memory_kill_bytes < settings->memory_bytes)
        return fail(error, EX_USAGE, "--memory-kill cannot be less than --memory");
    return 0;
}

/* Several things may grant the right to a higher priority, so this tries it out. */
static int check_nice(int64_t steps, struct error *error)
{
    int own = getpriority(PRIO_PROCESS, 0);

    if (steps >= 0)
        return 0;
    if (setpriority(PRIO_PROCESS, 0, own + (int)steps) < 0)
        return fail(error, EX_CONFIG, "nice is %" PRId64 ", and this user may not raise priorities",
                    steps);
    setpriority(PRIO_PROCESS, 0, own);
    return 0;
}

int pool_settings_complete(struct pool_settings *settings, struct error *error)
{
    if (check_numbers(settings, error) < 0 || check_nice(settings->nice, error) < 0 ||
        check_handlers(settings, error) < 0)
        return -1;
    if (settings->runs_once) {
        settings->max_jobs = 1;
        settings->stops_when_empty = true;
    }
    settings->policy.timeout_ms = larger(0, settings->policy.timeout_ms);
    settings->memory_bytes = larger(0, settings->memory_bytes);
    if (settings->memory_kill_bytes == UNSET)
        settings->memory_kill_bytes = 2 * settings->memory_bytes;
    settings->sleep_ms = larger(settings->sleep_ms, SHORTEST_SLEEP_MS);
    return 0;
}

void pool_settings_describe(const struct pool_settings *settings, struct buffer *out)
{
    if (settings->app) {
        buffer_printf(out, "jobs run in the Laravel application %s", settings->app->folder);
    } else if (settings->handler) {
        buffer_add(out, span_of(settings->is_resident ? "jobs run in resident" : "each job runs"));
        for (char *const *word = settings->handler; *word; word++)
            buffer_printf(out, " %s", *word);
    } else if (settings->job_folder) {
        buffer_printf(out, "job NAME runs %s/NAME", settings->job_folder);
    } else {
        buffer_add(out, SPAN("no handlers"));
    }
    buffer_printf(out, "%s; %" PRId64 " at once",
                  settings->allows_commands ? ", commands allowed" : "", settings->concurrency);
    if (settings->min_per_queue > 0)
        buffer_printf(out, ", %" PRId64 " kept for each queue", settings->min_per_queue);
}
