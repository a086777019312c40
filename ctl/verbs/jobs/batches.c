/* wait and batches. */
#include "base/clock.h"
#include "core/report/flow_wait.h"
#include "core/store/flow/flows.h"
#include "ctl/verbs/jobs/id_search.h"
#include "ctl/views/batch.h"

#include <unistd.h>

static int keep_queue(void *owner, const struct store_queue *queue, struct sought_id *sought,
                      UNUSED size_t count, struct error *error)
{
    struct store_queue **found = owner;
    struct flow_news news;

    if (flow_poll(queue, sought->id, FLOW_NO_RESULTS, &news, error) < 0)
        return -1;
    sought->is_found = news.is_known;
    if (news.is_known)
        *found = store_queue_new(queue->store, queue->name);
    flow_news_free(&news);
    return 0;
}

static int run_wait(const struct invocation *call, struct error *error)
{
    const char *id = *call->operands;
    struct store_queue *queue = NULL;

    if (look_up_operand(call, ID_BATCH | ID_RESULT, keep_queue, &queue, error) < 0)
        return -1;
    if (!queue)
        return fail(error, EX_CHECK_FAILED,
                    "%s is no batch, and no job whose result is kept: dispatch it with "
                    "--keep-result=DURATION, and wait before that has passed",
                    id);

    struct flow_wait watch = {queue, id, .shows_progress = isatty(STDERR_FILENO)};
    int status = flow_wait_until_end(&watch, *(const int64_t *)call->settings, error);
    store_queue_free(queue);
    return status;
}

static void add_batch_row(void *table, const struct store_queue *queue,
                          const struct batch_status *batch)
{
    table_add(table, batch_row(queue->name, batch));
}

static int run_batches(const struct invocation *call, struct error *error)
{
    struct table *table = table_new(batch_columns, call->is_json);
    char **names = chosen_queues(call, NULL, error);
    int status = names ? batches_walk(call->store, names, NEVER, add_batch_row, table, error) : -1;

    texts_free(names);
    table_finish(table, status == 0 ? "There are no batches." : NULL);
    return status;
}

const struct verb verb_wait = {
    .syntax.name = "wait",
    .syntax.operands = "ID",
    .syntax.least_operands = 1,
    .syntax.max_operands = 1,
    .syntax.summary = "Wait for a job or batch, and print its results",
    .syntax.details =
        "The job must have been sent with --keep-result or --wait. The exit status is 0 if "
        "it is done, 1 if it failed, and 75 if that is not known.",
    .shared_flags = TAKES_QUEUE,
    .syntax.tables = {&flow_wait_options},
    .settings = &(int64_t){0},
    .run = run_wait,
};

const struct verb verb_batches = {
    .syntax.name = "batches",
    .syntax.summary = "List the batches and how far they have come",
    .syntax.details =
        "A batch stays listed for a day once it is done, and for a week if it failed.",
    .shared_flags = TAKES_QUEUE | TAKES_JSON,
    .run = run_batches,
};
