#include "schedule/sources/source.h"

#include "base/text.h"
#include "schedule/sources/crontab.h"
#include "schedule/sources/task_file.h"

#include <stdlib.h>

struct source_settings {
    const char *environment;
    const char *crontab;
    bool is_on_one_server;
};

struct file_source {
    struct source source;
    struct source_settings settings;
    char *path;
    struct document *first; /* queue.yaml as it was read at the start, until it is loaded */
};

#define FIELD(name) offsetof(struct source_settings, name)

const struct option_table source_options = {
    "The tasks:",
    (const struct option_spec[]){
        {"env", "NAME", option_text, FIELD(environment),
         "What environments: is checked against (default: APP_ENV, else production)", 0},
        {"crontab", "FILE", option_text, FIELD(crontab),
         "Take the tasks from a user's crontab; - is stdin", 0},
        {"on-one-server", NULL, option_switch, FIELD(is_on_one_server),
         "Run each line of that crontab on one host only", 0},
        {0},
    },
};

static int read_crontab(const struct file_source *file, struct timetable *timetable,
                        struct error *error)
{
    struct buffer bytes = {0};
    int status =
        config_read_file(strcmp(file->path, "-") == 0 ? "/dev/stdin" : file->path, &bytes, error);

    if (status == 0 && text_is_utf16(buffer_span(&bytes)))
        status = fail(error, EX_CONFIG, "%s is UTF-16: save it as UTF-8", file->path);
    if (status == 0)
        status = crontab_read(timetable, buffer_span(&bytes), crontab_own_user(),
                              file->settings.is_on_one_server, error);
    buffer_free(&bytes);
    return status;
}

static void load_file(struct source *source, source_callback *callback, void *owner)
{
    struct file_source *file = (struct file_source *)source;
    struct error error;
    struct document *document = file->settings.crontab ? document_new(file->path)
                                : file->first          ? file->first
                                                       : config_load(file->path, &error);
    struct timetable *timetable = document ? timetable_new(document) : NULL;

    file->first = NULL;
    if (timetable && (file->settings.crontab
                          ? read_crontab(file, timetable, &error)
                          : task_file_read(timetable, file->settings.environment, &error)) == 0) {
        callback(owner, timetable, NULL);
        return;
    }
    timetable_release(timetable);
    callback(owner, NULL, &error);
}

static void free_file(struct source *source)
{
    struct file_source *file = (struct file_source *)source;

    document_free(file->first);
    free(file->path);
    free(file);
}

static struct source *file_source_new(const struct source_settings *settings,
                                      struct document *config)
{
    struct file_source *file = allocate(1, sizeof *file);

    file->path = text_copy(config ? config->path : settings->crontab);
    file->source = (struct source){.name = file->path, .load = load_file, .free = free_file};
    file->settings = *settings;
    file->first = config;
    return &file->source;
}

int source_open(const struct command_line *line, struct document *config, struct source **source,
                struct error *error)
{
    const char *environment = getenv("APP_ENV");
    struct source_settings settings = {
        .environment = environment && *environment ? environment : "production",
    };
    int status = command_line_apply(line, &source_options, &settings, error);

    *source = NULL;
    if (status == 0 && settings.is_on_one_server && !settings.crontab)
        status = fail(error, EX_USAGE, "--on-one-server goes with --crontab");
    bool uses_config = !settings.crontab && config && node_member(&config->root, "schedule");
    if (status == 0 && (uses_config || settings.crontab))
        *source = file_source_new(&settings, uses_config ? config : NULL);
    if (!*source || !uses_config)
        document_free(config);
    return status;
}

struct loading {
    bool has_ended;
    struct timetable *timetable;
    struct error *error;
};

static void on_loaded(void *owner, struct timetable *timetable, const struct error *error)
{
    struct loading *loading = owner;

    loading->has_ended = true;
    loading->timetable = timetable;
    if (error)
        *loading->error = *error;
}

struct timetable *source_load_and_wait(struct source *source, struct event_base *base,
                                       struct error *error)
{
    struct loading loading = {.error = error};

    source->load(source, on_loaded, &loading);
    loop_run_until(base, &loading.has_ended);
    return loading.timetable;
}
