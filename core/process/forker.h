/*
 * Forks processes from a template: a program that boots once, and then does nothing else. Where
 * that is not safe, it logs why and executes each process instead.
 *
 * A template starts with `moves_descriptors`, so that it can fill 1 to 6 with copies of its output
 * which its forks are able to replace. Its channel carries packets of text. It sends:
 *
 *     started          it runs, so from here on its end is a failed boot
 *     booted           it is ready for requests
 *     unsafe WHY       it must not fork, or it cannot
 *     failed TICKET    it had no resources for that request
 *
 * A request has these words, with a NUL between them: our program, HANDOVER_FLAG, a ticket, and the
 * child's arguments. handover.h says what the template does with it. The children do not depend on
 * the template, which may exit whenever it is idle.
 */
#pragma once

#include "core/process/process.h"

struct forker;

/*
 * Holds the one forker for this folder, niceness and arguments, and renews it. Copies the `argv` of
 * `template`; the rest must outlive the forker. Call forker_release for each hold.
 */
struct forker *forker_hold(struct guards *guards, const struct process_spec *template);

/* Only once the holder has no pending process. */
void forker_release(struct forker *forker);

/*
 * Like process_start with a CHANNEL_SOCKET, but the process is pending at first, and `spec` must
 * last as long as that. A fork is given only the last `own_arguments` of its arguments.
 */
struct process *forker_start(struct forker *forker, const struct process_spec *spec,
                             size_t own_arguments, const struct process_listener *listener,
                             void *owner);

/*
 * If the present boot had begun by this monotonic time, no more processes come from it. The same
 * happens by itself when a link in the path of its folder moves.
 */
void forker_renew(struct forker *forker, int64_t begun_by_ms);
