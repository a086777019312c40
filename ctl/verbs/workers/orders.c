/* restart, down and up: orders to every worker. */
#include "core/store/fleet/fleet.h"
#include "ctl/verbs/verb.h"

#include <inttypes.h>
#include <stdio.h>

/* By then each worker has obeyed, or has stopped taking jobs because it cannot reach Redis. */
enum {
    ANSWER_TIMEOUT_MS = FLEET_SILENCE_MS + FLEET_TICK_MS
};

struct answers {
    int64_t serial;
    int64_t obeyed;
    int64_t unanswered;
};

/* A worker that has only just joined reads the orders before it takes a job. */
static void count_answer(void *owner, const struct fleet_worker *worker)
{
    struct answers *answers = owner;
    const struct worker_status *worker_status = &worker->worker_status;

    if (worker_status->obeyed >= answers->serial) {
        answers->obeyed++;
    } else if (worker->is_silent || worker_status->uptime_ms > ANSWER_TIMEOUT_MS) {
        answers->unanswered++;
        verb_warn("%.*s:%" PRId64
                  " has not answered: if it is alive, it obeys once it reaches Redis",
                  SPAN_ARGS(worker_status->host), worker_status->pid);
    }
}

static int give_order(const struct invocation *call, enum fleet_order order, const char *done,
                      struct error *error)
{
    struct answers answers = {0};

    if (fleet_give_order(call->store, order, &answers.serial, error) < 0)
        return -1;
    if (fleet_await(call->store, answers.serial, ANSWER_TIMEOUT_MS, error) < 0 ||
        fleet_walk(call->store, count_answer, &answers, error) < 0) {
        error_prefix(error, "the order was given, but who has obeyed it is unknown");
        error->status = EX_TEMPFAIL;
        return -1;
    }
    if (call->is_json)
        output_json(JSON_OBJECT_OF({"workers", json_count(answers.obeyed)},
                                   {"unanswered", json_count(answers.unanswered)}));
    else
        printf("%s; %" PRId64 " worker%s answered.\n", done, answers.obeyed,
               answers.obeyed == 1 ? "" : "s");
    return 0;
}

static int run_restart(const struct invocation *call, struct error *error)
{
    return give_order(call, FLEET_RESTART,
                      "Resident handlers are replaced after their running jobs", error);
}

const struct verb verb_restart = {
    .syntax.name = "restart",
    .syntax.summary = "Replace every worker's resident handlers between jobs",
    .syntax.details = "Once it returns, no job starts in an old handler.",
    .shared_flags = TAKES_JSON,
    .run = run_restart,
};

static int run_down(const struct invocation *call, struct error *error)
{
    return give_order(call, FLEET_DOWN, "In maintenance mode", error);
}

const struct verb verb_down = {
    .syntax.name = "down",
    .syntax.summary = "Enter maintenance mode: hold all workers and tasks",
    .syntax.details =
        "Once it returns, no job starts, and those that are running may finish. Workers "
        "with --force and tasks with even-in-maintenance go on.",
    .shared_flags = TAKES_JSON,
    .run = run_down,
};

static int run_up(const struct invocation *call, struct error *error)
{
    return give_order(call, FLEET_UP, "Out of maintenance mode", error);
}

const struct verb verb_up = {
    .syntax.name = "up",
    .syntax.summary = "Leave maintenance mode",
    .shared_flags = TAKES_JSON,
    .run = run_up,
};
