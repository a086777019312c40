/* A run takes a task through one due time (an instant): checks, claim, lock, command, hooks. */
#pragma once

#include "schedule/run/run_state.h"

struct run *run_new(struct context *context, const struct run_spec *spec,
                    const struct run_listener *listener, void *owner);

/* With `is_awaited`, the run does not end while another host runs this instant. */
void run_start(struct run *run, bool is_awaited);

/* Ends a started run early unless it has been claimed, and leaves the instant to others. */
void run_withdraw(struct run *run);

/* Also stops the task. The hooks after it get a short while, which a second call ends. */
void run_abort(struct run *run);
