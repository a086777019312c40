#include "schedule/sources/task_file.h"

#include "core/startup/job_flags.h"
#include "schedule/sources/task_job.h"
#include "schedule/sources/task_times.h"

#include <ctype.h>
#include <pwd.h>

enum {
    MAX_NAME = 200
};

#define TASK_EXAMPLE "as in backup: {at: \"02:30\", run: ./backup.sh}"

#define FIELD(name) offsetof(struct task, name)

static const struct option_table task_options = {
    NULL,
    (const struct option_spec[]){
        {"catch-up", "DURATION", option_duration, FIELD(catch_up_ms), NULL, 0},
        {"on-one-server", NULL, option_switch, FIELD(is_on_one_server), NULL, 0},
        {"without-overlapping", NULL, option_switch, FIELD(is_without_overlapping), NULL, 0},
        {"background", NULL, option_switch, FIELD(is_background), NULL, 0},
        {"even-in-maintenance", NULL, option_switch, FIELD(runs_in_maintenance), NULL, 0},
        {"even-when-paused", NULL, option_switch, FIELD(runs_when_paused), NULL, 0},
        {"dir", "DIR", option_text, FIELD(folder), NULL, 0},
        {"user", "NAME", option_text, FIELD(user), NULL, 0},
        {"hook-timeout", "DURATION", option_duration, FIELD(hook_timeout_ms), NULL, 0},
        {0},
    },
};

static const struct option_table command_task_options = {
    NULL,
    (const struct option_spec[]){
        {"timeout", "DURATION", option_duration, FIELD(timeout_ms), NULL, 0},
        {"memory", "SIZE", option_size, FIELD(memory_bytes), NULL, 0},
        {"output", "FILE", option_text, FIELD(output), NULL, 0},
        {"append-output", "FILE", option_text, FIELD(output), NULL, 0},
        {0},
    },
};

static const char *const OWN_KEYS[] = {
    "run",        "job",   "data",    "when", "skip",         "before", "on-success",
    "on-failure", "after", "on-miss", "env",  "environments", NULL,
};

/* Tells a key that belongs to the other kind of task from one that belongs to none. */
static int check_kind(const struct node *node, bool is_job, struct error *error)
{
    if (is_job == (node_member(node, "run") != NULL))
        return config_fail(node, error, "say what it does with either run: or job:");
    for (const struct node *member = node->children; member < node->children + node->count;
         member++) {
        const char *key = member->key;
        bool suits_job = option_find(&job_option_table, key) || strcmp(key, "data") == 0;
        bool suits_run = option_find(&command_task_options, key) || strcmp(key, "before") == 0;

        if (suits_job != suits_run && suits_job != is_job && !option_find(&task_time_options, key))
            return config_fail(member, error, "this goes with %s", is_job ? "run:" : "job:");
    }
    if (node_member(node, "output") && node_member(node, "append-output"))
        return config_fail(node, error, "give output: or append-output:, not both");
    return 0;
}

static int read_commands(const struct node *node, struct task *task, struct error *error)
{
    for (size_t i = 0; i < COMMAND_MAIL; i++) {
        const struct node *command = node_member(node, task_command_names[i]);
        if (command && !(task->commands[i] = config_command(command, error)))
            return -1;
    }
    return 0;
}

static const char *describe_command(const struct node *command)
{
    struct buffer text = {0};

    if (command->text)
        return command->text;
    for (size_t i = 0; i < command->count; i++)
        buffer_printf(&text, "%s%s", i > 0 ? " " : "", command->children[i].text);
    buffer_text(&text);
    return document_keep(command->document, text.data);
}

/* Adds HOME, USER and LOGNAME, except those that `env` sets. */
static void add_user_variables(struct buffer *out, const char *name, const struct node *env)
{
    const struct passwd *user = name ? getpwnam(name) : NULL;
    const char *const variables[][2] = {
        {"HOME", user ? user->pw_dir : NULL}, {"USER", name}, {"LOGNAME", name}};

    for (size_t i = 0; user && i < COUNT_OF(variables); i++)
        if (!node_member(env, variables[i][0]))
            buffer_printf(out, "%s=%s%c", variables[i][0], variables[i][1], '\0');
}

/* Finds a value such as PATH: /opt/bin:$PATH, which would leave the task with no programs. */
static bool names_itself(const char *name, const char *value)
{
    size_t size = strlen(name);

    for (const char *at = value; (at = strchr(at, '$'));) {
        at += at[1] == '{' ? 2 : 1;
        if (strncmp(at, name, size) == 0 && !isalnum((unsigned char)at[size]) && at[size] != '_')
            return true;
    }
    return false;
}

static int read_variables(const struct node *node, struct task *task, struct error *error)
{
    const struct node *mapping = node_member(node, "env");
    struct buffer variables = {0};
    int status = mapping ? config_expect_mapping(mapping, error) : 0;

    for (size_t i = 0; mapping && status == 0 && i < mapping->count; i++) {
        const struct node *member = &mapping->children[i];
        const char *value = member->text ? member->text : config_text(member, error);

        if (!value)
            status = -1;
        else if (!*member->key || strchr(member->key, '='))
            status = config_fail(member, error, "this cannot name a variable");
        else if (names_itself(member->key, value))
            status = config_fail(
                member, error,
                "variables are not expanded here: write the whole value, or set it in the command");
        else
            buffer_printf(&variables, "%s=%s%c", member->key, value, '\0');
    }
    add_user_variables(&variables, task->user, mapping);
    task->variables = buffer_span(&variables);
    document_keep(node->document, variables.data);
    return status;
}

static int read_environments(const struct node *list, const char *environment, struct task *task,
                             struct error *error)
{
    if (!list)
        return 0;

    bool is_list = list->kind == NODE_LIST;
    task->is_for_other_environment = true;
    for (size_t i = 0; i < (is_list ? list->count : 1); i++) {
        struct span rest = span_of(config_text(is_list ? &list->children[i] : list, error)), name;
        if (!rest.data)
            return -1;
        while (span_split(&rest, ',', &name))
            if (span_equals(span_trim(name), span_of(environment)))
                task->is_for_other_environment = false;
    }
    return 0;
}

static int read_options(const struct node *node, struct timetable *timetable, struct task *task,
                        struct error *error)
{
    struct task_times times = {0};
    struct config_target targets[] = {
        {&task_time_options, &times},
        {&task_options, task},
        {&command_task_options, task},
        {0},
    };
    struct task_job *job = NULL;

    if (node_member(node, "job")) {
        job = document_keep(node->document, allocate(1, sizeof *job));
        job->options = job_option_defaults;
        targets[2] = (struct config_target){&job_option_table, &job->options};
    }
    /* A misspelt run: or job: is best reported as that. */
    bool has_action = job || node_member(node, "run");
    if ((has_action && check_kind(node, job, error) < 0) ||
        config_apply(node, targets, OWN_KEYS, error) < 0 ||
        (!has_action && check_kind(node, job, error) < 0) ||
        task_times_apply(&times, node, timetable, task, error) < 0)
        return -1;
    return job ? task_job_read(node, task, job, error) : 0;
}

static int read_task(const struct node *node, struct timetable *timetable, const char *environment,
                     struct error *error)
{
    struct task task = task_defaults;

    task.name = node->key;
    task.folder = timetable->document->folder;
    if (!*task.name || strlen(task.name) > MAX_NAME || strstr(task.name, "@@"))
        return config_fail(node, error, "a task's name is 1 to %d bytes, without @@", MAX_NAME);
    if (node->kind == NODE_SCALAR)
        return config_fail(node, error, "each key under schedule: names a task, " TASK_EXAMPLE);
    if (read_options(node, timetable, &task, error) < 0 || read_commands(node, &task, error) < 0 ||
        read_variables(node, &task, error) < 0 ||
        read_environments(node_member(node, "environments"), environment, &task, error) < 0)
        return -1;

    if (!task.job)
        task.action = describe_command(node_member(node, "run"));
    task.appends_output = node_member(node, "append-output");
    task.is_per_host = !task.is_on_one_server;
    timetable_add(timetable, &task);
    return 0;
}

int task_file_read(struct timetable *timetable, const char *environment, struct error *error)
{
    const struct document *document = timetable->document;
    const struct node *section = node_member(&document->root, "schedule");

    /* A file that is being written is empty for a moment, and must not end every task. */
    if (!section)
        return fail(error, EX_CONFIG, "%s has no schedule: section", document->path);
    if (config_expect_mapping(section, error) < 0)
        return config_fail(section, error, "tasks go here by name, " TASK_EXAMPLE);
    for (size_t i = 0; i < section->count; i++)
        if (read_task(&section->children[i], timetable, environment, error) < 0)
            return -1;
    return 0;
}
