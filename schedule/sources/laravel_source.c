#include "schedule/sources/laravel_source.h"

#include "core/laravel/ask.h"
#include "core/process/process.h"
#include "proto/json.h"
#include "proto/record.h"

#include <stdlib.h>

enum {
    LOAD_TIMEOUT_MS = 60000,
    /* One load is always this shortly before the minute, when most events are due. */
    REFRESH_MS = 10000,
    LEAD_MS = 3000,
};

struct laravel_source {
    struct source source;
    struct source *base;
    const struct laravel_app *app;
    struct guards *guards;
    char *name;
    char *environment_flag; /* or NULL */

    /* During a load. */
    struct process *process;
    struct timetable *timetable;
    struct buffer output;
    bool is_whole;
    struct error error; /* if its status is not 0 */
    source_callback *callback;
    void *owner;
};

static char **command_for(const struct laravel_source *laravel, const char *mode)
{
    const char *const words[] = {mode, "schedule:run", laravel->environment_flag, NULL};
    char **argv = laravel_command(laravel->app, words);

    for (char **word = argv; *word; word++)
        document_keep(laravel->timetable->document, *word);
    return document_keep(laravel->timetable->document, argv);
}

static const char *kept_text(struct timetable *timetable, const json_t *row, const char *name)
{
    return document_keep(timetable->document, span_copy(json_get_text(row, name)));
}

static bool is_true(const json_t *row, const char *name)
{
    return json_is_true(json_object_get(row, name));
}

static int read_timing(struct timetable *timetable, const json_t *row, struct task *task,
                       struct error *error)
{
    struct cron *cron =
        timetable_set_cron(timetable, task, span_of(kept_text(timetable, row, "cron")), error);

    if (cron)
        cron->takes_either_day = is_true(row, "takes_either_day");
    else if (!task->is_for_other_environment)
        return -1;
    task->timing.zone = zone_find(&timetable->zones, kept_text(timetable, row, "zone"), error);
    return task->timing.zone ? 0 : -1;
}

/* laravel/Timetable.php writes the row. */
static int add_task(struct laravel_source *laravel, const json_t *row, struct error *error)
{
    struct timetable *timetable = laravel->timetable;
    const struct task *duplicate =
        timetable_find(timetable, kept_text(timetable, row, "shares_lock_with"));
    char *variable = text_format("TASK_EXPRESSION=%s", kept_text(timetable, row, "expression"));
    struct task task = task_defaults;

    task.name = kept_text(timetable, row, "name");
    task.action = kept_text(timetable, row, "action");
    task.is_on_one_server = is_true(row, "is_on_one_server");
    task.is_without_overlapping = is_true(row, "is_without_overlapping");
    task.is_per_host = is_true(row, "is_per_host");
    task.is_background = is_true(row, "is_background");
    task.runs_in_maintenance = is_true(row, "runs_in_maintenance");
    task.runs_when_paused = is_true(row, "runs_when_paused");
    task.is_for_other_environment = is_true(row, "is_never_due");
    task.lock_scope = duplicate ? duplicate->scope : NULL;
    task.is_bridge = true;
    task.folder = laravel->app->folder;
    task.input = laravel_input();
    task.variables =
        (struct span){document_keep(timetable->document, variable), strlen(variable) + 1};
    task.commands[COMMAND_RUN] = command_for(laravel, "task");
    if (is_true(row, "filters_first"))
        task.commands[COMMAND_WHEN] = command_for(laravel, "filters");
    if (is_true(row, "hears_of_overlap"))
        task.commands[COMMAND_ON_OVERLAP] = command_for(laravel, "overlap");

    int status =
        timetable_find(timetable, task.name)
            ? fail(error, EX_CONFIG, "%s has a task of the same name: rename one", DEFAULT_CONFIG)
            : read_timing(timetable, row, &task, error);
    if (status == 0)
        timetable_add(timetable, &task);
    else
        error_prefix(error, "%s: the event \"%s\"", laravel->app->folder, task.name);
    return status;
}

static void on_row(void *owner, struct span line)
{
    struct laravel_source *laravel = owner;
    json_t *row = json_parse(line);

    laravel->is_whole |= line.size == 0;
    if (row && !laravel->error.status && add_task(laravel, row, &laravel->error) < 0)
        laravel->error.status = EX_CONFIG;
    json_decref(row);
}

static void on_output(void *owner, UNUSED int fd, struct span line, UNUSED bool is_unfinished)
{
    record_keep_output(&((struct laravel_source *)owner)->output, line);
}

static void end_load(struct laravel_source *laravel)
{
    struct timetable *timetable = laravel->timetable;

    laravel->timetable = NULL;
    laravel->source.refresh_ms = REFRESH_MS - (unix_ms() + LEAD_MS) % REFRESH_MS;
    if (laravel->error.status) {
        timetable_release(timetable);
        laravel->callback(laravel->owner, NULL, &laravel->error);
    } else {
        laravel->callback(laravel->owner, timetable, NULL);
    }
}

static void on_end(void *owner, const struct process_end *end)
{
    struct laravel_source *laravel = owner;

    laravel->process = NULL;
    if (!laravel->is_whole)
        laravel_describe_failure(laravel->app,
                                 laravel->output.size > 0 ? buffer_span(&laravel->output)
                                                          : span_of(end->description),
                                 &laravel->error);
    end_load(laravel);
}

static void add_events(void *owner, struct timetable *timetable, const struct error *error)
{
    static const struct process_listener listener = {on_output, on_row, .on_end = on_end};
    struct laravel_source *laravel = owner;

    laravel->timetable = timetable;
    laravel->error = error ? *error : (struct error){0};
    laravel->is_whole = false;
    buffer_clear(&laravel->output);
    if (timetable) {
        const struct process_spec spec = {
            .argv = command_for(laravel, "timetable"),
            .folder = laravel->app->folder,
            .input = laravel_input(),
            .channel = CHANNEL_SOCKET,
            .timeout_ms = LOAD_TIMEOUT_MS,
        };
        laravel->process =
            process_start(laravel->guards, &spec, &listener, laravel, &laravel->error);
    }
    if (!laravel->process)
        end_load(laravel);
}

static void load(struct source *source, source_callback *callback, void *owner)
{
    struct laravel_source *laravel = (struct laravel_source *)source;

    laravel->callback = callback;
    laravel->owner = owner;
    if (laravel->base)
        laravel->base->load(laravel->base, add_events, laravel);
    else
        add_events(laravel, timetable_new(document_new(laravel->app->folder)), NULL);
}

static void free_source(struct source *source)
{
    struct laravel_source *laravel = (struct laravel_source *)source;

    if (laravel->base)
        laravel->base->free(laravel->base);
    process_free(laravel->process);
    timetable_release(laravel->timetable);
    buffer_free(&laravel->output);
    free(laravel->environment_flag);
    free(laravel->name);
    free(laravel);
}

struct source *laravel_source_new(const struct laravel_app *app, const char *environment,
                                  struct guards *guards, struct source *base)
{
    struct laravel_source *laravel = allocate(1, sizeof *laravel);

    *laravel = (struct laravel_source){
        .base = base,
        .app = app,
        .guards = guards,
        .name = text_format("%s%sthe application in %s", base ? base->name : "",
                            base ? " and " : "", app->folder),
        .environment_flag = environment ? text_format("--env=%s", environment) : NULL,
    };
    laravel->source = (struct source){.name = laravel->name, .load = load, .free = free_source};
    return &laravel->source;
}
