/* Messages that say why a process ended or could not start. */
#pragma once

#include "base/error.h"
#include "core/process/orders.h"

/* What a failed start may have to name. Release with launch_names_free. */
struct launch_names {
    char *program;
    char *folder;
    char *user;
};

struct launch_names launch_names_copy(const char *program, const char *folder, const char *user);
void launch_names_free(struct launch_names *names);

void exit_reason_add_wait_status(struct buffer *out, int status);
void exit_reason_add_start_failure(struct buffer *out, const struct launch_names *names,
                                   const struct guard_report *report);

/* Whether a start failed for want of resources, and not because of what was to run. */
bool exit_reason_is_transient(const struct guard_report *report);

/* Fails with EX_CONFIG unless `program` is, or is found in PATH as, an executable file. */
int exit_reason_check_program(const char *program, struct error *error);
