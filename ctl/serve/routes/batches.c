/* Routes for batches. */
#include "ctl/serve/routes/app.h"
#include "ctl/serve/routes/routes.h"
#include "ctl/views/batch.h"

static void add_batch(void *list, const struct store_queue *queue, const struct batch_status *batch)
{
    json_array_append_new(list, batch_view(queue->name, batch, MAX_SHOWN_TEXT_BYTES));
}

int answer_batches(struct exchange *exchange, struct error *error)
{
    if (is_for_app(exchange))
        return answer_app_batches(exchange, error);
    JSON_SET(exchange->reply, {"most_per_queue", json_count(ROWS_PER_PAGE)});
    return batches_walk(exchange->store, exchange->queue_names, ROWS_PER_PAGE, add_batch,
                        exchange_add_list(exchange, "items"), error);
}

static int cancel_batch(const struct store_queue *queue, const char *id, struct error *error)
{
    return batch_cancel(queue, id, &(int64_t){0}, error) < 0 ? -1 : 0;
}

/* A batch's jobs may be anywhere in the queue, so they are deleted after the reply. */
int answer_cancel_batch(struct exchange *exchange, struct error *error)
{
    if (is_for_app(exchange))
        return answer_app_cancel_batch(exchange, error);

    const char *id = exchange_needed_text(exchange, "id", error);
    int found = id ? batch_mark_cancelled(exchange->queue, id, error) : -1;

    if (found == 0)
        return fail(error, EX_CHECK_FAILED, "no batch has the id %s", id);
    if (found < 0)
        return -1;
    return backend_defer(exchange->backend, cancel_batch, exchange->queue->name, id, error);
}
