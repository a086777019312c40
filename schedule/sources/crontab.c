#include "schedule/sources/crontab.h"

#include "base/text.h"

#include <ctype.h>
#include <pwd.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    TIME_FIELDS = 5,
    MAX_STEM = 32,
    MAX_VARIABLE_BYTES = 64 << 10,
    MAX_VARIABLE_LINES = 1000,
    MAX_REFUSALS = 5, /* in one message */
};

struct name {
    const char *text;
    int uses;
};

struct crontab {
    struct timetable *timetable;
    struct task task; /* what the next command line starts from */
    const char *shell;
    const char *user;
    size_t variable_lines;
    void *names; /* a search tree of struct name */
};

static struct span take_word(struct span *text)
{
    size_t size = 0;

    while (size < text->size && !isblank((unsigned char)text->data[size]))
        size++;
    struct span word = span_head(*text, size);
    *text = span_trim(span_after(*text, size));
    return word;
}

static struct span unquoted(struct span text)
{
    bool is_quoted = text.size >= 2 && (*text.data == '"' || *text.data == '\'') &&
                     text.data[text.size - 1] == *text.data;
    return is_quoted ? (struct span){text.data + 1, text.size - 2} : text;
}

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
}

static int read_variable(struct crontab *crontab, struct span name, struct span value,
                         struct error *error)
{
    if (span_equals(name, SPAN("MAILTO")) && value.size > 0)
        return fail(error, EX_CONFIG,
                    "MAILTO cannot be honoured, as output goes to the log: remove the line; for "
                    "mail, pipe a command to it, or use on-failure: in queue.yaml");
    if (span_equals(name, SPAN("RANDOM_DELAY")) && !span_equals(value, SPAN("0")))
        return fail(error, EX_CONFIG, "RANDOM_DELAY cannot be honoured: remove the line");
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

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct name *)a)->text, ((const struct name *)b)->text);
}

/* The first word past any `cd FOLDER &&` and NAME=VALUE, which would name half the lines alike. */
static struct span program_of(struct span command)
{
    struct span word = take_word(&command);
    const char *joint = span_find(command, SPAN("&&"));

    if (span_equals(word, SPAN("cd")) && joint) {
        command = span_trim(span_between(joint + 2, span_end(command)));
        word = take_word(&command);
    }
    while (command.size > 0 && span_find(word, SPAN("=")))
        word = take_word(&command);
    return word;
}

static void add_stem(struct buffer *name, struct span command)
{
    struct span program = program_of(command);
    const char *slash = memrchr(program.data, '/', program.size);

    program = slash ? span_between(slash + 1, span_end(program)) : program;
    for (size_t i = 0; i < program.size && name->size < MAX_STEM; i++)
        if (isalnum((unsigned char)program.data[i]) ||
            (name->size > 0 && strchr("._-", program.data[i])))
            buffer_add_byte(name, program.data[i]);
    if (name->size == 0)
        buffer_add(name, SPAN("line"));
}

/* PROGRAM-DIGEST: the same wherever the line is moved, and on every host. */
static const char *name_task(struct crontab *crontab, const struct task *task)
{
    const char *const parts[] = {crontab->user, zone_name(task->timing.zone), task->timing.text,
                                 task->action};
    struct buffer name = {0};
    uint64_t digest = SPAN_HASH_START;

    for (size_t i = 0; i < COUNT_OF(parts); i++)
        digest = span_hash(span_hash(digest, span_of(parts[i])), SPAN("\n"));
    add_stem(&name, span_of(task->action));
    buffer_printf(&name, "-%08x", (unsigned)(digest ^ digest >> 32));

    struct name *added = allocate(1, sizeof *added);
    added->text = keep_text(crontab, buffer_span(&name));
    struct name *first = *(struct name **)allocated(tsearch(added, &crontab->names, compare_names));
    if (first != added)
        free(added);
    if (++first->uses > 1)
        buffer_printf(&name, "-%d", first->uses);
    buffer_text(&name);
    return document_keep(crontab->timetable->document, name.data);
}

static void add_task(struct crontab *crontab, struct task *task, struct span text)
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
    task->name = name_task(crontab, task);
    timetable_add(crontab->timetable, task);
    buffer_free(&command);
    buffer_free(&input);
}

/* /etc/crontabs/ is no system path: BusyBox keeps users' own crontabs there. */
static bool is_system_path(const char *path)
{
    return strcmp(path, "/etc/crontab") == 0 ||
           span_starts_with(span_of(path), SPAN("/etc/cron.d/"));
}

/* cron would cut the command there too, and nobody means that. */
static bool cuts_date_format(struct span command)
{
    struct span cut;

    span_split(&command, '%', &cut);
    cut.size -= span_ends_with(cut, SPAN("\"")) || span_ends_with(cut, SPAN("'"));
    return command.data && span_find(cut, SPAN("date ")) && span_ends_with(cut, SPAN("+"));
}

static int read_entry(struct crontab *crontab, struct span line, struct error *error)
{
    struct task task = crontab->task;
    struct buffer times = {0};

    if (span_starts_with(line, SPAN("@reboot")))
        return fail(error, EX_CONFIG,
                    "@reboot cannot be honoured: leave that line to cron, or to systemd");
    for (int left = *line.data == '@' ? 1 : TIME_FIELDS; left > 0; left--) {
        buffer_add(&times, take_word(&line));
        buffer_add_byte(&times, ' ');
    }
    bool is_timed = timetable_set_cron(crontab->timetable, &task, buffer_span(&times), error);
    buffer_free(&times);
    if (line.size == 0)
        return fail(error, EX_CONFIG, "a line is NAME=VALUE, or five time fields and a command");
    if (!is_timed)
        return -1;

    struct span rest = line, first = take_word(&rest);
    if (span_equals(first, SPAN("root")) || is_system_path(crontab->timetable->document->path))
        return fail(
            error, EX_CONFIG,
            "a system crontab names a user here: copy its lines to a file without that field, "
            "and run the scheduler as that user");
    if (span_equals(first, SPAN("*")))
        return fail(error, EX_CONFIG, "a crontab has five time fields: seconds need queue.yaml");
    if (cuts_date_format(line))
        return fail(error, EX_CONFIG, "a %% ends the command in a crontab: write date +\\%%F");
    add_task(crontab, &task, line);
    return 0;
}

static int read_line(struct crontab *crontab, struct span line, struct error *error)
{
    if (memchr(line.data, '\0', line.size))
        return fail(error, EX_CONFIG, "this is not text: save the file as UTF-8");
    line = span_trim(text_without_bom(line));
    if (line.size == 0 || *line.data == '#')
        return 0;

    struct span value = line, name;
    span_split(&value, '=', &name);
    name = span_trim(name);
    struct span after_name = name;
    take_word(&after_name);
    if (value.data && name.size > 0 && after_name.size == 0)
        return read_variable(crontab, unquoted(name), unquoted(span_trim(value)), error);
    return read_entry(crontab, line, error);
}

/* Goes on past a refused line, so that one round of edits can mend the file. */
static int read_lines(struct crontab *crontab, struct span text, struct error *error)
{
    char separator = memchr(text.data, '\n', text.size) ? '\n' : '\r';
    struct buffer refusals = {0};
    size_t count = 0;
    struct span line;

    for (size_t number = 1; count < MAX_REFUSALS && span_split(&text, separator, &line); number++) {
        if (read_line(crontab, line, error) == 0)
            continue;
        document_prefix_error(crontab->timetable->document, number, error);
        buffer_printf(&refusals, "%s%s", count++ > 0 ? "\n" : "", error->message);
    }

    int status = count > 0 ? fail(error, EX_CONFIG, "%s", buffer_text(&refusals)) : 0;
    buffer_free(&refusals);
    return status;
}

struct crontab_user crontab_own_user(void)
{
    const struct passwd *user = getpwuid(geteuid());
    const char *home = user ? user->pw_dir : getenv("HOME");

    return (struct crontab_user){user ? user->pw_name : "", home ? home : "/"};
}

static void set_cron_environment(struct crontab *crontab, struct crontab_user user)
{
    struct buffer variables = {0};

    crontab->user = user.name;
    crontab->shell = "/bin/sh";
    crontab->task.folder = keep_text(crontab, span_of(user.home));
    buffer_printf(&variables, "HOME=%s%cLOGNAME=%s%cUSER=%s%cSHELL=%s%cPATH=/usr/bin:/bin%c",
                  user.home, '\0', user.name, '\0', user.name, '\0', crontab->shell, '\0', '\0');
    crontab->task.variables = buffer_span(&variables);
    document_keep(crontab->timetable->document, variables.data);
}

int crontab_read(struct timetable *timetable, struct span text, struct crontab_user user,
                 bool is_on_one_server, struct error *error)
{
    struct crontab crontab = {.timetable = timetable, .task = task_defaults};

    /* A file that is being written is empty for a moment, and must not end every task. */
    if (span_trim(text_without_bom(text)).size == 0)
        return fail(error, EX_CONFIG, "%s: it is empty: to have no tasks, leave a comment in it",
                    timetable->document->path);
    crontab.task.is_on_one_server = is_on_one_server;
    crontab.task.is_per_host = !is_on_one_server;
    crontab.task.is_from_crontab = true;
    crontab.task.timing.zone = zone_find(&timetable->zones, NULL, error);
    set_cron_environment(&crontab, user);

    int status = read_lines(&crontab, text, error);
    tdestroy(crontab.names, free);
    return status;
}
