/*
 * A process that its owner holds already, though it has yet to start. The owner may stop or free
 * it, but it has no channel. Each of adopt, execute and fail ends the wait.
 */
#pragma once

#include "core/process/handover.h"
#include "core/process/process.h"

/* Stores it in `*place`, and sets that to NULL when the wait ends, for whatever reason. */
void pending_new(struct process **place, struct guards *guards, const struct process_spec *spec,
                 const struct process_listener *listener, void *owner);

/* It is this forked child. Takes over the descriptors. */
void pending_adopt(struct process *process, struct guards *guards, const struct process_spec *spec,
                   const struct handover *handover);

/* Starts it as process_start would. After a failure, call pending_fail. */
bool pending_execute(struct process *process, struct guards *guards,
                     const struct process_spec *spec, struct error *error);

/* Calls its on_end, and frees it. */
void pending_fail(struct process *process, const struct process_end *end);

/* Passes on a line from the boot that it waits for, as its own. */
void pending_add_output(struct process *process, int fd, struct span line, bool is_unfinished);
