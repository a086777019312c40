/* Routes for batches. */
#include "core/store/flow/batches.h"
#include "base/text.h"
#include "ctl/serve/exchange.h"

static void add_batch(void *out, const struct store_queue *queue, const struct batch_status *batch)
{
    json_open(out, NULL, '{');
    json_add_text(out, "queue", span_of(queue->name));
    json_add_text(out, "id", batch->id);
    json_add_text(out, "job", utf8_head(batch->job, LONGEST_SHOWN_TEXT));
    json_add_text(out, "state", batch->state);
    json_add_count(out, "created_ms", batch->created_ms);
    json_add_count(out, "ended_ms", batch->ended_ms);
    json_add_count(out, "total", batch->total);
    json_add_count(out, "pending", batch->pending);
    json_add_count(out, "done", batch->done);
    json_add_count(out, "failed", batch->failed);
    json_add_count(out, "cancelled", batch->cancelled);
    json_add_count(out, "lost", batch->lost);
    json_add_flag(out, "was_cut", batch->was_cut);
    json_close(out, '}');
}

int answer_batches(struct exchange *exchange, struct error *error)
{
    json_add_count(exchange->out, "most_per_queue", ROWS_PER_PAGE);
    json_open(exchange->out, "items", '[');
    int status = batches_walk(exchange->store, exchange->queue_names, ROWS_PER_PAGE, add_batch,
                              exchange->out, error);
    json_close(exchange->out, ']');
    return status;
}

static int cancel_batch(const struct store_queue *queue, const char *id, struct error *error)
{
    return batch_cancel(queue, id, &(int64_t){0}, error) < 0 ? -1 : 0;
}

/* A batch's jobs may be anywhere in the queue, so this cannot be done in a slice. */
int answer_cancel_batch(struct exchange *exchange, struct error *error)
{
    const char *id = exchange_needed_text(exchange, "id", error);
    return id ? backend_defer(exchange->backend, cancel_batch, exchange->queue->name, id, error)
              : -1;
}
