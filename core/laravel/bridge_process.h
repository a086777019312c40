/* A PHP that runs the bridge to answer questions. It runs no jobs, so it has no guard. */
#pragma once

#include "core/laravel/application.h"

#include <sys/types.h>

enum {
    BRIDGE_TIMEOUT_MS = 60000
};

struct bridge_process {
    const struct laravel_app *app;
    pid_t pid;
    int output; /* a file of what it has printed */
};

/* `words` are as for laravel_command. Returns our end of its descriptor 3, to be closed; or -1. */
int bridge_process_start(struct bridge_process *php, const struct laravel_app *app,
                         const char *const *words, struct error *error);

/* Drops what it has printed so far. */
void bridge_process_clear_output(const struct bridge_process *php);

void bridge_process_kill(const struct bridge_process *php);

/* Waits for its end. Unless `failure` is NULL, sets it as laravel_describe_failure does. */
void bridge_process_finish(struct bridge_process *php, struct error *failure);

/* Sets the error for a bridge that gave no whole reply, quoting the end of what it printed. */
void laravel_describe_failure(const struct laravel_app *app, struct span output,
                              struct error *error);

/* Sets the error for one that said nothing for BRIDGE_TIMEOUT_MS. */
void laravel_describe_silence(const struct laravel_app *app, struct error *error);
