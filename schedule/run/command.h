/* Runs one command of a task: sets its environment, and logs or saves its output. */
#pragma once

#include "schedule/run/lock.h"
#include "schedule/sources/timetable.h"

enum {
    COMMAND_TAIL_BYTES = 4096,
    MAX_MAILED_BYTES = 1 << 20,
};

/* What a hook is told of the task's own command. */
struct command_result {
    int status;
    const char *reason; /* NULL until it has ended */
    struct buffer tail; /* the end of its output */
    struct buffer mail; /* the task's mail header and the start of its output, once it has any */
    bool is_mail_cut;
};

/* Adds output to the tail, which keeps only its last COMMAND_TAIL_BYTES. */
void command_keep_tail(struct command_result *result, struct span line, struct span ending);

/* The command is freed when this returns. */
typedef void command_callback(void *owner, const struct process_end *end);

struct command_spec {
    const struct task *task;
    enum task_command which;
    int64_t instant;
    struct command_result *result; /* COMMAND_RUN fills the tail; it must outlive the command */
    struct lock *lock;             /* the command runs only while this is held; may be NULL */
};

/* Returns NULL if it cannot even be tried. */
struct command *command_start(struct guards *guards, const struct command_spec *spec,
                              command_callback *callback, void *owner, struct error *error);

void command_stop(struct command *command);
