#include "schedule/sources/source.h"

#include "schedule/sources/crontab/files.h"
#include "schedule/sources/task_file.h"

#include <stdlib.h>

struct source_settings {
    const char *environment;
    const char *crontab; /* the last; each is read from the command line */
    bool is_on_one_server;
    bool is_for_display;
};

struct file_source {
    struct source source;
    struct source_settings settings;
    const struct command_line *line;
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
         "Take the tasks from a crontab, or a folder of them; - is stdin. May be repeated", 0},
        {"system-crontab", "FILE", option_text, FIELD(crontab),
         "Like --crontab, where each line names a user before its command", 0},
        {"user-crontab", "FILE", option_text, FIELD(crontab),
         "Like --crontab, where no line names a user", 0},
        {"on-one-server", NULL, option_switch, FIELD(is_on_one_server),
         "Run each line of the crontabs on one host only", 0},
        {0},
    },
};

/* Its enum crontab_format, or -1 if the flag names no crontab. */
static int64_t format_of_flag(const struct flag *flag)
{
    return list_position(SPAN("crontab,user-crontab,system-crontab"), span_of(flag->spec->name));
}

bool source_is_crontabs(const struct command_line *line)
{
    for (size_t i = 0; i < line->flag_count; i++)
        if (format_of_flag(&line->flags[i]) >= 0)
            return true;
    return false;
}

static char *crontab_paths(const struct command_line *line)
{
    struct buffer paths = {0};

    for (size_t i = 0; i < line->flag_count; i++)
        if (format_of_flag(&line->flags[i]) >= 0)
            buffer_printf(&paths, "%s%s", paths.size > 0 ? ", " : "", line->flags[i].value);
    buffer_text(&paths);
    return paths.data;
}

static int read_crontabs(const struct file_source *file, struct timetable *timetable,
                         struct error *error)
{
    struct crontab_set set = {timetable, file->settings.is_on_one_server,
                              .is_for_display = file->settings.is_for_display};
    int status = 0;

    for (size_t i = 0; status == 0 && i < file->line->flag_count; i++) {
        const struct flag *flag = &file->line->flags[i];
        int64_t format = format_of_flag(flag);
        if (format >= 0)
            status = crontab_read_path(&set, flag->value, (enum crontab_format)format, error);
    }
    crontab_set_free(&set);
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
                          ? read_crontabs(file, timetable, &error)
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

static struct source *file_source_new(const struct command_line *line,
                                      const struct source_settings *settings,
                                      struct document *config)
{
    struct file_source *file = allocate(1, sizeof *file);

    file->path = config ? text_copy(config->path) : crontab_paths(line);
    file->line = line;
    file->source = (struct source){.name = file->path, .load = load_file, .free = free_file};
    file->settings = *settings;
    file->first = config;
    return &file->source;
}

int source_open(const struct command_line *line, struct document *config, bool is_for_display,
                struct source **source, struct error *error)
{
    const char *environment = getenv("APP_ENV");
    struct source_settings settings = {
        .environment = environment && *environment ? environment : "production",
        .is_for_display = is_for_display,
    };
    int status = command_line_apply(line, &source_options, &settings, error);

    *source = NULL;
    if (status == 0 && settings.is_on_one_server && !settings.crontab)
        status = fail(error, EX_USAGE, "--on-one-server goes with --crontab");
    bool uses_config = !settings.crontab && config && node_member(&config->root, "schedule");
    if (status == 0 && (uses_config || settings.crontab))
        *source = file_source_new(line, &settings, uses_config ? config : NULL);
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
