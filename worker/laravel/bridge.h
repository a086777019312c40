/*
 * The PHP bridge is a resident handler with one slot. It applies Laravel's rules itself, so it has
 * these lines besides those of proto/handler/answer.h:
 *
 *     wait                       give me nothing until my next `ready`
 *     skip QUEUE,...             nor anything from these queues, until my next `skip`
 *     restart                    my release may be an old one, so the whole worker is to exit
 *     return TAG                 I may not start it after all
 *     again TAG SECONDS [WHY]    it is to come back, whatever tries it has left
 *     backoff TAG SECONDS WHY    the same, but the seconds are its backoff, not the job's choice
 *     logged TAG WHY             it has failed, and the application has the record
 *     will ANSWER                my fallback answer, if I end without one; a final one counts now
 *     confirm TAG                send me an empty line when Redis has my final fallback answer
 *     interrupt TAG              send me TERM if the worker is told to stop during this job
 *     untimed TAG                it has timed out, and the application lets it go on
 *     locked TAG SECONDS         it holds locks; if I die, it is to stay away at least so long
 *     unlocked TAG               it holds none any more
 *     stale                      `queue:restart` has come since the boot that I was forked from
 *
 * A job's line has a member `failure` if the job has failed already, and only PHP must yet know.
 * Any other has `lease`, and `suspendable` if the job may be suspended. Then, and after `locked`,
 * it is the worker that sends SIGALRM at the job's timeout, as PHP's own alarm would count that
 * time.
 */
#pragma once

#include "worker/job/policy.h"

/* Starts the reason of a failure whose hooks have had their turn; laravel/worker/Job.php has it
 * too. */
#define BRIDGE_NOT_LOGGED "not logged yet: "

/* In place of a reason, before a lease: the answer is `done` if a record with it was removed. */
#define BRIDGE_DONE_LATE "done late under the lease "

/* In place of a reason: PHP is only to free the locks of the attempts that the payload marks. */
#define BRIDGE_LEFT_LOCKS "left locks"

/* Tells the processes of a job that dies from those that earlier jobs detached. */
#define BRIDGE_TAG_VARIABLE "QUEUE_WORK_JOB_TAG"

enum bridge_verb {
    BRIDGE_WAIT,
    BRIDGE_SKIP,
    BRIDGE_STALE,
    BRIDGE_RESTART,
    BRIDGE_ANSWER,
    BRIDGE_FALLBACK,
    BRIDGE_CONFIRM,
    BRIDGE_INTERRUPT,
    BRIDGE_UNTIMED,
    BRIDGE_LOCKED,
    BRIDGE_UNLOCKED,
};

struct bridge_line {
    enum bridge_verb verb;
    struct span queues;
    int64_t tag;
    struct outcome outcome;
};

/* False if the line is none of the above. The spans are the line's. */
bool bridge_line_parse(struct span line, struct bridge_line *parsed);

/* `done` and `logged`. A job that is to come back is held to its end, or two copies would run. */
static inline bool bridge_outcome_is_final(const struct outcome *outcome)
{
    return outcome->ending == ENDING_DONE || (outcome->ending == ENDING_FAIL && outcome->is_judged);
}
