#include "schedule/run/command.h"

#include "base/text.h"
#include "core/daemon/log.h"
#include "core/process/user.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

struct command {
    struct command_spec spec;
    struct process *process;
    int output_fd; /* -1 for the log */
    command_callback *callback;
    void *owner;
};

static void close_output(struct command *command)
{
    if (command->output_fd >= 0)
        close(command->output_fd);
    command->output_fd = -1;
}

void command_keep_tail(struct command_result *result, struct span line, struct span ending)
{
    struct buffer *tail = &result->tail;

    buffer_add(tail, line);
    buffer_add(tail, ending);
    if (tail->size > COMMAND_TAIL_BYTES)
        buffer_drop(tail, tail->size - utf8_tail(buffer_span(tail), COMMAND_TAIL_BYTES).size);
}

static void keep_for_mail(const struct command_spec *spec, struct span line, struct span ending)
{
    struct command_result *result = spec->result;

    if (result->is_mail_cut)
        return;
    if (result->mail.size == 0)
        buffer_add(&result->mail, span_of(spec->task->mail_header));
    result->is_mail_cut = result->mail.size + line.size > MAX_MAILED_BYTES;
    buffer_add(&result->mail, result->is_mail_cut ? SPAN("\n[The rest is left out.]") : line);
    buffer_add(&result->mail, result->is_mail_cut ? SPAN("\n") : ending);
}

static void write_output(struct command *command, struct span line, struct span ending)
{
    const struct task *task = command->spec.task;
    struct iovec parts[] = {{(void *)line.data, line.size}, {(void *)ending.data, ending.size}};

    errno = ENOSPC; /* what a short write means */
    if (writev(command->output_fd, parts, COUNT_OF(parts)) == (ssize_t)(line.size + ending.size))
        return;
    log_warning("%s: cannot write to %s (%s), so its output comes here", task->name, task->output,
                strerror(errno));
    close_output(command);
}

static void on_output(void *owner, UNUSED int fd, struct span line, bool is_unfinished)
{
    struct command *command = owner;
    struct span ending = is_unfinished ? SPAN("") : SPAN("\n");

    if (command->spec.which == COMMAND_RUN)
        command_keep_tail(command->spec.result, line, ending);
    if (command->spec.which == COMMAND_RUN && command->spec.task->mail_header)
        keep_for_mail(&command->spec, line, ending);
    if (command->output_fd >= 0)
        write_output(command, line, ending);
    if (command->output_fd < 0)
        history_log_output(command->spec.task, line);
}

static void on_end(void *owner, const struct process_end *end)
{
    struct command *command = owner;

    close_output(command);
    lock_attach(command->spec.lock, NULL);
    command->callback(command->owner, end);
    free(command);
}

struct opening {
    const struct task *task;
    struct error *error;
    int fd;
};

static void open_file(void *argument)
{
    struct opening *opening = argument;
    const struct task *task = opening->task;
    int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK |
                (task->appends_output ? 0 : O_TRUNC);

    opening->fd = open(task->output, flags, 0666);
    if (opening->fd < 0)
        error_set(opening->error, EX_CANTCREAT, "cannot open %s%s%s: %s%s", task->output,
                  task->user ? " as " : "", task->user ? task->user : "", strerror(errno),
                  errno == ENOENT ? ": make its folder first" : "");
}

/* Opens it as the task's user, who could otherwise redirect our writes with a symbolic link. */
static int open_output(const struct task *task, struct error *error)
{
    struct opening opening = {task, error, -1};

    if (!task->user)
        open_file(&opening);
    else if (!user_act_as(task->user, open_file, &opening))
        error_set(error, EX_NOUSER, "cannot become the user %s: %s", task->user,
                  user_problem(errno));
    return opening.fd;
}

static void add_variables(struct buffer *out, const struct command_spec *spec)
{
    const struct command_result *result = spec->result;

    buffer_add(out, spec->task->variables);
    buffer_add(out, spec->task->account_variables);
    if (spec->task->is_from_crontab)
        return;
    buffer_printf(out, "TASK_NAME=%s%cTASK_INSTANT=%" PRId64 "%c", spec->task->name, '\0',
                  spec->instant, '\0');
    if (!result->reason)
        return;
    buffer_printf(out, "TASK_STATUS=%d%cTASK_REASON=%s%cTASK_OUTPUT=", result->status, '\0',
                  result->reason, '\0');
    for (size_t i = 0; i < result->tail.size; i++)
        if (result->tail.data[i] != '\0')
            buffer_add_byte(out, result->tail.data[i]);
    buffer_add_byte(out, '\0');
}

struct command *command_start(struct guards *guards, const struct command_spec *spec,
                              command_callback *callback, void *owner, struct error *error)
{
    static const struct process_listener listener = {.on_output = on_output, .on_end = on_end};
    const struct task *task = spec->task;
    bool is_own = spec->which == COMMAND_RUN;
    int output_fd = -1;

    if (is_own && task->output && (output_fd = open_output(task, error)) < 0)
        return NULL;

    struct command *command = allocate(1, sizeof *command);
    struct buffer variables = {0};
    *command = (struct command){*spec, NULL, output_fd, callback, owner};
    add_variables(&variables, spec);

    struct process_spec process = {
        .argv = task->commands[spec->which],
        .variables = buffer_span(&variables),
        .replaces_environment = task->is_from_crontab,
        .leaves_daemons = task->is_from_crontab,
        .folder = task->folder,
        .user = task->user,
        .input = is_own ? task->input
                        : buffer_span(spec->which == COMMAND_MAIL ? &spec->result->mail
                                                                  : &spec->result->tail),
        .merges_output = true,
        .allowed_until_ms = lock_safe_until_ms(spec->lock),
        .timeout_ms = is_own ? task->timeout_ms : task->hook_timeout_ms,
        .memory_bytes = is_own ? task->memory_bytes : 0,
    };
    command->process = process_start(guards, &process, &listener, command, error);
    buffer_free(&variables);
    lock_attach(spec->lock, command->process);
    if (command->process)
        return command;
    close_output(command);
    free(command);
    return NULL;
}

void command_stop(struct command *command)
{
    process_stop(command->process);
}
