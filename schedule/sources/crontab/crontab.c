#include "schedule/sources/crontab/crontab.h"

#include "base/identity.h"
#include "base/text.h"
#include "core/process/user.h"
#include "schedule/sources/crontab/lines.h"
#include "schedule/sources/crontab/mail.h"
#include "schedule/sources/crontab/task_name.h"

#include <errno.h>
#include <pwd.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#define USUAL_VARIABLES "SHELL=/bin/sh\0PATH=/usr/bin:/bin\0"

enum {
    MAX_VARIABLE_BYTES = 64 << 10,
    MAX_VARIABLE_LINES = 1000,
    MAX_DELAY_MINUTES = 24 * 60,
    MAX_QUOTED_BYTES = 40,
    MAX_REFUSALS = 5, /* in one message */
};

struct crontab {
    struct crontab_set *set;
    struct timetable *timetable;
    struct crontab_file file;
    size_t variable_lines;

    /* What the variables so far say. */
    struct task task;
    const char *shell;
    bool sets_user_variable;
    int64_t max_delay_minutes;
    struct mail_settings mail;
};

static char *keep_text(struct crontab *crontab, struct span text)
{
    return document_keep(crontab->timetable->document, span_copy(text));
}

/* Earlier lines keep the variables that they had. */
static void set_variable(struct crontab *crontab, struct span name, struct span value)
{
    struct buffer variables = {0};
    struct span assignment, rest = crontab->task.variables;

    while (rest.size > 0 && span_split(&rest, '\0', &assignment))
        if (!span_starts_with(assignment, name) || assignment.data[name.size] != '=')
            buffer_printf(&variables, "%.*s%c", SPAN_ARGS(assignment), '\0');
    buffer_printf(&variables, "%.*s=%.*s%c", SPAN_ARGS(name), SPAN_ARGS(value), '\0');
    crontab->task.variables = buffer_span(&variables);
    document_keep(crontab->timetable->document, variables.data);

    if (span_equals(name, SPAN("SHELL")))
        crontab->shell = keep_text(crontab, value);
    if (span_equals(name, SPAN("HOME")))
        crontab->task.folder = keep_text(crontab, value);
    crontab->sets_user_variable |= span_equals(name, SPAN("USER"));
}

static int read_variable(struct crontab *crontab, struct span name, struct span value,
                         struct error *error)
{
    if (span_equals(name, SPAN("LOGNAME")))
        return 0; /* cron lets no crontab change it */
    if (mail_settings_read(&crontab->mail, name, value, error) < 0)
        return -1;
    if (span_equals(name, SPAN("RANDOM_DELAY")) &&
        (!span_to_count(value, &crontab->max_delay_minutes) ||
         crontab->max_delay_minutes > MAX_DELAY_MINUTES))
        return fail(error, EX_CONFIG, "RANDOM_DELAY is a number of minutes, up to %d",
                    MAX_DELAY_MINUTES);
    if (crontab->task.variables.size + name.size + value.size > MAX_VARIABLE_BYTES)
        return fail(error, EX_CONFIG, "the variables are larger than the limit of 64 KB");
    if (++crontab->variable_lines > MAX_VARIABLE_LINES)
        return fail(error, EX_CONFIG, "%d lines at most can set variables", MAX_VARIABLE_LINES);
    if (span_equals(name, SPAN("CRON_TZ"))) {
        struct zone *zone = zone_find(&crontab->timetable->zones,
                                      value.size ? keep_text(crontab, value) : NULL, error);
        if (!zone)
            return -1;
        crontab->task.timing.zone = zone;
    }
    set_variable(crontab, name, value);
    return 0;
}

/* The first bare % ends the command. The rest is its input, in which each ends a line. */
static void split_command(struct span text, struct buffer *command, struct buffer *input)
{
    struct buffer *out = command;

    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '\\' && i + 1 < text.size) {
            if (text.data[++i] != '%')
                buffer_add_byte(out, '\\');
            buffer_add_byte(out, text.data[i]);
        } else if (text.data[i] != '%') {
            buffer_add_byte(out, text.data[i]);
        } else if (out == input) {
            buffer_add_byte(out, '\n');
        } else {
            out = input;
        }
    }
    if (input->size > 0 && input->data[input->size - 1] != '\n')
        buffer_add_byte(input, '\n');
}

static void set_command(struct crontab *crontab, struct task *task, struct span text)
{
    struct buffer command = {0}, input = {0};
    char **argv = document_keep(crontab->timetable->document, allocate(4, sizeof *argv));

    split_command(text, &command, &input);
    argv[0] = (char *)crontab->shell;
    argv[1] = "-c";
    argv[2] = keep_text(crontab, buffer_span(&command));
    task->commands[COMMAND_RUN] = argv;
    task->input = span_of(keep_text(crontab, buffer_span(&input)));
    task->action = keep_text(crontab, text);
    buffer_free(&command);
    buffer_free(&input);
}

static void do_nothing(UNUSED void *argument)
{
}

static int check_user(const char *user, struct error *error)
{
    if (user_act_as(user, do_nothing, NULL))
        return 0;
    return fail(error, EX_CONFIG, "cannot become the user %.*s: %s",
                SPAN_ARGS(utf8_head(span_of(user), MAX_QUOTED_BYTES)), user_problem(errno));
}

/* Sets the variables and folder that come from the task's account, and returns its name. */
static const char *set_account(struct crontab *crontab, struct task *task)
{
    const struct passwd *account = task->user ? getpwnam(task->user) : getpwuid(geteuid());
    const char *name = task->user ? task->user : account ? account->pw_name : "";
    const char *home = account ? account->pw_dir : getenv("HOME");
    struct buffer variables = {0};

    buffer_printf(&variables, "LOGNAME=%s%c", name, '\0');
    if (!crontab->sets_user_variable)
        buffer_printf(&variables, "USER=%s%c", name, '\0');
    if (!task->folder) {
        buffer_printf(&variables, "HOME=%s%c", home ? home : "/", '\0');
        /* Accounts such as nobody have a home that does not exist. */
        task->folder = home && access(home, F_OK) == 0 ? keep_text(crontab, span_of(home)) : "/";
    }
    task->account_variables = buffer_span(&variables);
    document_keep(crontab->timetable->document, variables.data);
    return keep_text(crontab, span_of(name));
}

/*
 * As in cronie, one fraction of RANDOM_DELAY holds for all of a host's entries, which keeps their
 * order. It comes from the host's name so that a restart moves nothing, or else from the task's so
 * that all hosts agree.
 */
static void set_delay(struct crontab *crontab, struct task *task)
{
    enum {
        FRACTIONS = 65521 /* a prime, so that every bit of the hash counts */
    };
    const char *seed = task->is_per_host ? identity_host() : task->name;
    int64_t fraction = (int64_t)(span_hash(SPAN_HASH_START, span_of(seed)) % FRACTIONS);
    int minutes = (int)(fraction * (crontab->max_delay_minutes + 1) / FRACTIONS);

    if (minutes == 0 || task->runs_at_boot)
        return;
    task->timing.delay = (int64_t)minutes * MINUTE;
    task->timing.text = document_keep(crontab->timetable->document,
                                      text_format("%s +%dm", task->timing.text, minutes));
}

/* What picks the value of a ~. As with RANDOM_DELAY, a restart moves nothing. */
static uint64_t seed_of(const struct task *task, struct span command)
{
    uint64_t seed = span_hash(SPAN_HASH_START, command);

    return task->is_per_host ? span_hash(seed, span_of(identity_host())) : seed;
}

static int set_times(struct crontab *crontab, struct task *task, struct span times, uint64_t seed,
                     struct error *error)
{
    struct buffer text = {0}, chosen = {0};

    /* It takes no lock: one that the last boot left would make it skip its only run. */
    if (text_equals_any_case(times, SPAN("@reboot"))) {
        task->timing.text = "@reboot";
        task->runs_at_boot = task->is_per_host = true;
        task->is_on_one_server = task->is_without_overlapping = false;
        return 0;
    }
    while (times.size > 0) {
        buffer_add(&text, crontab_take_word(&times));
        buffer_add_byte(&text, ' ');
    }
    cron_add_without_chance(&chosen, buffer_span(&text), seed);
    /* 31 February is a usual way to turn a line off. */
    bool is_timed = cron_never_comes(buffer_span(&chosen)) ||
                    timetable_set_cron(crontab->timetable, task, buffer_span(&chosen), error);
    /* The task's name comes from this, and must not depend on the host. */
    task->timing.text = keep_text(crontab, span_trim(buffer_span(&text)));
    buffer_free(&chosen);
    buffer_free(&text);
    return is_timed ? 0 : -1;
}

static void add_task(struct crontab *crontab, struct task *task, struct span command)
{
    struct document *document = crontab->timetable->document;
    const char *user = set_account(crontab, task);

    set_command(crontab, task, command);
    task->name = crontab_name_task(document, &crontab->set->names, task, user);
    mail_prepare(document, task, &crontab->mail, user);
    set_delay(crontab, task);
    if (task->user)
        task->action = document_keep(document, text_format("as %s: %s", user, task->action));
    timetable_add(crontab->timetable, task);
}

/* cron would cut the command there too, and nobody means that. */
static bool cuts_date_format(struct span command)
{
    struct span cut;

    span_split(&command, '%', &cut);
    cut.size -= span_ends_with(cut, SPAN("\"")) || span_ends_with(cut, SPAN("'"));
    return command.data && span_find(cut, SPAN("date ")) && span_ends_with(cut, SPAN("+"));
}

static int read_entry(struct crontab *crontab, const struct crontab_line *line, struct error *error)
{
    bool is_system = crontab->file.format == CRONTAB_SYSTEM;
    struct task task = crontab->task;
    struct span rest = line->rest, first = crontab_take_word(&rest);
    struct span command = is_system ? rest : line->rest;

    task.mails_only_failures = span_find(crontab_take_options(&command), SPAN("n"));
    if (first.size > 0 && crontab_is_time_field(first))
        return fail(error, EX_CONFIG,
                    "a crontab has five time fields, and this line has more, as for Quartz or "
                    "Spring: drop the seconds and the year, or use cron: in queue.yaml. Mind that "
                    "Sunday is 1 to Quartz, and 0 or 7 here");
    if (command.size == 0)
        return fail(error, EX_CONFIG, "a line is NAME=VALUE, or five time fields%s and a command",
                    is_system ? ", a user" : "");
    if (set_times(crontab, &task, line->times, seed_of(&task, command), error) < 0)
        return -1;
    if (cuts_date_format(command))
        return fail(error, EX_CONFIG, "a %% ends the command in a crontab: write date +\\%%F");
    if (is_system)
        task.user = keep_text(crontab, first);
    if (task.user && !crontab->set->is_for_display && check_user(task.user, error) < 0)
        return -1;
    add_task(crontab, &task, command);
    return 0;
}

/* Goes on past a refused line, so that one round of edits can mend the file. */
static int read_lines(struct crontab *crontab, struct error *error)
{
    struct crontab_lines lines = {.text = crontab->file.text};
    struct crontab_line line;
    struct buffer refusals = {0};
    size_t count = 0;

    while (count < MAX_REFUSALS && crontab_next_line(&lines, &line))
        if ((line.name.data ? read_variable(crontab, line.name, line.value, error)
                            : read_entry(crontab, &line, error)) < 0)
            buffer_printf(&refusals, "%s%s:%zu: %s", count++ > 0 ? "\n" : "", crontab->file.path,
                          lines.number, error->message);

    int status = count > 0 ? fail(error, EX_CONFIG, "%s", buffer_text(&refusals)) : 0;
    buffer_free(&refusals);
    return status;
}

static int check_text(const struct crontab_file *file, struct error *error)
{
    if (text_is_utf16(file->text) || memchr(file->text.data, '\0', file->text.size))
        return fail(error, EX_CONFIG, "%s: it is UTF-16, or not text: save it as UTF-8",
                    file->path);

    /* A file that is being written is empty for a moment, and must not end every task. */
    if (!file->may_be_empty && span_trim(text_without_bom(file->text)).size == 0)
        return fail(error, EX_CONFIG, "%s: it is empty: to have no tasks, leave a comment in it",
                    file->path);
    return 0;
}

int crontab_read(struct crontab_set *set, const struct crontab_file *file, struct error *error)
{
    struct crontab crontab = {set, set->timetable, *file, .task = task_defaults,
                              .shell = "/bin/sh"};
    size_t line;

    if (check_text(file, error) < 0)
        return -1;
    if (file->format == CRONTAB_UNKNOWN &&
        crontab_find_format(file->text, &crontab.file.format, &line, error) < 0) {
        error_prefix(error, "%s:%zu", file->path, line);
        return -1;
    }
    crontab.task.is_on_one_server = set->is_on_one_server;
    crontab.task.is_per_host = !set->is_on_one_server;
    crontab.task.is_from_crontab = true;
    crontab.task.user = file->user ? keep_text(&crontab, span_of(file->user)) : NULL;
    crontab.task.variables = SPAN(USUAL_VARIABLES);
    crontab.task.timing.zone = zone_find(&set->timetable->zones, NULL, error);
    return read_lines(&crontab, error);
}

void crontab_set_free(struct crontab_set *set)
{
    tdestroy(set->names, free);
    buffer_free(&set->files);
}
