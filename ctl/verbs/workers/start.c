/* start: runs the pools in the background, unless they run already. */
#include "base/clock.h"
#include "base/text.h"
#include "core/daemon/status_socket.h"
#include "core/laravel/horizon.h"
#include "core/startup/location.h"
#include "ctl/verbs/verb.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEFAULT_LOG "queue-work.log"

enum {
    ANSWER_TIMEOUT_MS = 3000,
    START_TIMEOUT_MS = 30000,
    POLL_MS = 10,
};

struct start_settings {
    const char *pools;
    const char *log;
    bool is_quiet;
};

#define FIELD(name) offsetof(struct start_settings, name)

static const struct option_table start_options = {
    "What to start:",
    (const struct option_spec[]){
        {"pool", "NAME,...", option_text, FIELD(pools), "These pools only (default: all)", 0},
        {"log", "FILE", option_text, FIELD(log),
         "Where they log (default: the pools' `log`, else " DEFAULT_LOG " beside queue.yaml)", 0},
        {"quiet", NULL, option_switch, FIELD(is_quiet), "Print only trouble, for cron", 'q'},
        {0},
    },
};

struct launch {
    const struct invocation *call;
    const struct start_settings *settings;
    char *folder;
    int lock; /* the folder, held so that two starts take turns */
    struct document *config;
    struct document *horizon; /* its supervisors, if they had to be read */
    struct buffer missing;    /* the pools to start, between commas; empty for all there is */
    char *output_path;        /* of the worker's stdout and stderr */
    int output;
    off_t output_start;
};

static void print_worker(const struct launch *launch, const struct instance *worker, bool is_new)
{
    const char *log = worker->report.log;
    struct buffer out = {0};

    if (!worker->has_answered)
        verb_warn("worker %d does not answer", worker->pid);
    else if (*worker->report.problem)
        verb_warn("worker %d: %s", worker->pid, worker->report.problem);
    if (launch->call->is_json) {
        json_write(&out,
                   JSON_OBJECT_OF({"pid", json_integer(worker->pid)},
                                  {"started", json_boolean(is_new)}, {"log", json_c_text(log)}));
    } else {
        buffer_printf(&out, is_new ? "Started worker %d" : "Worker %d is already running",
                      worker->pid);
        buffer_add(&out, span_of(*log ? "; it logs to " : ""));
        text_add_printable(&out, span_of(log));
    }
    if (!launch->settings->is_quiet)
        puts(buffer_text(&out));
    buffer_free(&out);
}

/* Anyone can take a status socket's name, so a worker counts only if its user may start pools. */
static bool counts_as_running(const struct launch *launch, struct instance *worker,
                              int64_t deadline_ms)
{
    struct stat folder;

    if (!worker->has_our_configuration ||
        (worker->uid != 0 && worker->uid != geteuid() &&
         (fstat(launch->lock, &folder) < 0 || worker->uid != folder.st_uid)))
        return false;
    instance_await_report(worker, deadline_ms);
    return !worker->report.is_stopping;
}

static bool runs_pool(const struct instance *worker, struct span pool)
{
    struct span pools = span_of(worker->report.pools);

    return !worker->has_answered || span_equals(pools, SPAN("*")) ||
           (pool.size > 0 && list_position(pools, pool) >= 0);
}

/* It boots PHP, so the names of Horizon's supervisors are read only if a worker runs some of them.
 */
static int read_supervisors(struct launch *launch, struct instances *instances, struct error *error)
{
    int64_t deadline_ms = monotonic_ms() + ANSWER_TIMEOUT_MS;
    struct laravel_choice choice = {0};
    bool is_needed = false;

    if (launch->settings->pools || config_section(launch->config, "pools"))
        return 0;
    for (struct instance *worker = instances->items; worker < instances->items + instances->count;
         worker++)
        is_needed |= counts_as_running(launch, worker, deadline_ms) &&
                     !runs_pool(worker, NO_SPAN) && *worker->report.pools;
    if (location_choose_laravel(launch->call->line, launch->config, &choice, error) < 0)
        return -1;

    const struct laravel_app *app = is_needed ? horizon_find_app(&choice) : NULL;
    if (!app)
        return 0;
    json_t *plan = horizon_ask_plan(app, NULL, error);
    launch->horizon = plan ? horizon_read_plan(app, plan, error) : NULL;
    json_decref(plan);
    return launch->horizon ? 0 : -1;
}

static void add_wanted(const struct launch *launch, struct buffer *wanted)
{
    const struct node *pools =
        config_section(launch->horizon ? launch->horizon : launch->config, "pools");

    buffer_add(wanted, span_of(launch->settings->pools));
    for (size_t i = 0; !launch->settings->pools && pools && i < pools->count; i++)
        if (pools->children[i].key)
            buffer_printf(wanted, "%s%s", i > 0 ? "," : "", pools->children[i].key);
}

/* Prints the workers that run wanted pools. Returns whether any pool is left to start. */
static bool find_missing(struct launch *launch, struct instances *instances)
{
    int64_t deadline_ms = monotonic_ms() + ANSWER_TIMEOUT_MS;
    bool *is_in_use = allocate(instances->count, sizeof(bool));
    bool is_any_missing = false, is_any_running = false;
    struct buffer wanted = {0};
    struct span pool;

    add_wanted(launch, &wanted);
    for (struct span rest = buffer_span(&wanted); span_split(&rest, ',', &pool);) {
        size_t i = 0;
        while (i < instances->count &&
               !(counts_as_running(launch, &instances->items[i], deadline_ms) &&
                 runs_pool(&instances->items[i], span_trim(pool))))
            i++;
        if (i == instances->count) {
            buffer_printf(&launch->missing, "%s%.*s", is_any_missing ? "," : "", SPAN_ARGS(pool));
            is_any_missing = true;
        } else if (!is_in_use[i]) {
            is_in_use[i] = is_any_running = true;
            print_worker(launch, &instances->items[i], false);
        }
    }
    if (!is_any_running && !launch->settings->pools)
        launch->missing.size = 0;
    buffer_free(&wanted);
    free(is_in_use);
    return is_any_missing;
}

static int open_output(struct launch *launch, struct error *error)
{
    const char *log = launch->settings->log;

    /* A log whose name has strftime fields is left for the worker to open. */
    launch->output_path =
        log && !strchr(log, '%') ? text_copy(log) : text_format("%s/" DEFAULT_LOG, launch->folder);
    launch->output =
        open(launch->output_path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
    if (launch->output < 0)
        return fail(error, EX_CONFIG, "cannot open the log %s: %s; name another with --log",
                    launch->output_path, strerror(errno));
    launch->output_start = lseek(launch->output, 0, SEEK_END);
    return 0;
}

static bool has_own_log(const struct launch *launch)
{
    const struct node *pools = config_section(launch->config, "pools");
    struct span missing = buffer_span(&launch->missing);

    for (size_t i = 0; pools && i < pools->count; i++)
        if (node_member(&pools->children[i], "log") &&
            (missing.size == 0 || list_position(missing, span_of(pools->children[i].key)) >= 0))
            return true;
    return false;
}

static char *log_flag(const struct launch *launch)
{
    struct buffer flag = {0};

    if (launch->settings->log)
        return text_format("--log=%s", launch->settings->log);
    buffer_add(&flag, SPAN("--log="));
    for (const char *at = launch->output_path; *at; at++)
        buffer_printf(&flag, *at == '%' ? "%c%%" : "%c", *at);
    return flag.data;
}

/* Release with texts_free. The URL goes by the environment, where `ps` does not show it. */
static char **worker_arguments(const struct launch *launch)
{
    const struct command_line *line = launch->call->line;
    char **arguments = allocate(line->flag_count + 4, sizeof *arguments);
    char *self = realpath("/proc/self/exe", NULL);
    size_t count = 0;

    arguments[count++] = text_format("%.*s/queue-work", self ? (int)(strrchr(self, '/') - self) : 1,
                                     self ? self : ".");
    free(self);
    for (const struct flag *flag = line->flags; flag < line->flags + line->flag_count; flag++) {
        if (strcmp(flag->spec->name, "redis") == 0)
            setenv("REDIS_URL", flag->value, true);
        else if (option_find(&location_options, flag->spec->name) == flag->spec)
            arguments[count++] = text_format("--%s=%s", flag->spec->name, flag->value);
    }
    if (launch->missing.size > 0)
        arguments[count++] = text_format("--pool=%.*s", SPAN_ARGS(buffer_span(&launch->missing)));
    if (launch->settings->log || !has_own_log(launch))
        arguments[count++] = log_flag(launch);
    return arguments;
}

/* The worker gets its own session and none of our descriptors, or cron would wait for it. */
static pid_t spawn(const struct launch *launch, struct error *error)
{
    char **arguments = worker_arguments(launch);
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    pid_t pid = -1;

    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&files, launch->output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, launch->output, STDERR_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

    int cause = posix_spawn(&pid, *arguments, &files, &attributes, arguments, environ);
    if (cause != 0)
        pid = fail(error, EX_CONFIG, "cannot run %s: %s", *arguments, strerror(cause));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    texts_free(arguments);
    return pid;
}

/* Passes on the last output and the exit status of a worker that has ended already. */
static int report_early_end(const struct launch *launch, int wait_status, struct error *error)
{
    char words[sizeof error->message - 64];
    off_t from =
        larger(launch->output_start, lseek(launch->output, 0, SEEK_END) - (off_t)sizeof words);
    ssize_t size = pread(launch->output, words, sizeof words, from);

    if (wait_status == 0)
        return 0;
    return fail(error, WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : EX_CHECK_FAILED,
                "the worker did not start:\n%.*s",
                SPAN_ARGS(span_trim((struct span){words, (size_t)larger(0, size)})));
}

static int await_start(const struct launch *launch, pid_t pid, struct error *error)
{
    int64_t deadline_ms = monotonic_ms() + START_TIMEOUT_MS;
    bool has_started = false;
    int wait_status;

    while (!has_started && monotonic_ms() < deadline_ms) {
        struct instances instances;

        verb_sleep(launch->call, POLL_MS);
        if (waitpid(pid, &wait_status, WNOHANG) == pid)
            return report_early_end(launch, wait_status, error);
        if (instances_find(launch->call->line, STATUS_SOCKET_WORKER, &instances, error) < 0)
            return -1;
        for (size_t i = 0; i < instances.count; i++) {
            struct instance *worker = &instances.items[i];
            if (worker->pid != pid)
                continue;
            instance_await_report(worker, deadline_ms);
            has_started = worker->report.has_started;
            if (has_started)
                print_worker(launch, worker, true);
        }
        instances_free(&instances);
    }
    return has_started ? 0
                       : fail(error, EX_TEMPFAIL, "worker %d is still starting: see %s", pid,
                              launch->output_path);
}

static int start(struct launch *launch, struct error *error)
{
    struct instances instances;

    if (config_open(launch->call->line, &launch->config, error) < 0)
        return -1;
    if (command_line_value(launch->call->line, "laravel") &&
        config_section(launch->config, "pools"))
        return fail(error, EX_USAGE,
                    "--laravel would replace the pools of %s: put `laravel:` there",
                    launch->config->path);
    launch->lock = open(launch->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (launch->lock < 0 || flock(launch->lock, LOCK_EX) < 0)
        return fail(error, EX_CONFIG, "cannot lock %s: %s", launch->folder, strerror(errno));
    if (instances_find(launch->call->line, STATUS_SOCKET_WORKER, &instances, error) < 0)
        return -1;

    int status = read_supervisors(launch, &instances, error);
    bool is_any_missing = status == 0 && find_missing(launch, &instances);
    instances_free(&instances);
    if (!is_any_missing)
        return status;

    pid_t pid = open_output(launch, error) == 0 ? spawn(launch, error) : -1;
    return pid < 0 ? -1 : await_start(launch, pid, error);
}

static int run_start(const struct invocation *call, struct error *error)
{
    struct launch launch = {call, call->settings, status_socket_folder(call->line), .lock = -1,
                            .output = -1};
    int status = start(&launch, error);

    if (launch.lock >= 0)
        close(launch.lock);
    if (launch.output >= 0)
        close(launch.output);
    document_free(launch.config);
    document_free(launch.horizon);
    buffer_free(&launch.missing);
    free(launch.output_path);
    free(launch.folder);
    return status;
}

const struct verb verb_start = {
    .syntax.name = "start",
    .syntax.summary = "Run the pools in the background, unless they run already",
    .syntax.details = "It is safe to run from cron every minute.",
    .shared_flags = TAKES_JSON,
    .syntax.tables = {&start_options},
    .settings = &(struct start_settings){0},
    .connects_itself = true,
    .run = run_start,
};
