/* Routes for a queue's ready, delayed and reserved jobs. */
#include "base/clock.h"
#include "core/report/app_cancelled.h"
#include "core/store/queue/cancel.h"
#include "ctl/serve/routes/routes.h"
#include "ctl/views/job.h"

enum {
    PAYLOAD_PREVIEW_BYTES = 4096,
    DATA_PREVIEW_BYTES = 160,
    /* A job has usually moved this many places to the front, at most, since it was listed. */
    CANCEL_LEEWAY = 2000,
};

struct listing {
    json_t *items;
    const struct job_cursor *cursor;
};

static int start_walk(const struct exchange *exchange, struct jobs_walk *walk, struct error *error)
{
    size_t index = PLACE_READY - FIRST_PLACE;

    if (exchange_choice(exchange, "state", jobs_place_names + FIRST_PLACE, &index, error) < 0)
        return -1;
    *walk = (struct jobs_walk){.place = (enum queue_key)(FIRST_PLACE + index),
                               .cursor.deadline_ms = monotonic_ms() + SLICE_MS};
    return exchange_count(exchange, "cursor", &walk->cursor.offset, error);
}

static bool add_job(void *owner, const struct listed_job *job)
{
    struct listing *listing = owner;
    const struct job_view_limits limits = {MAX_SHOWN_TEXT_BYTES, DATA_PREVIEW_BYTES,
                                           PAYLOAD_PREVIEW_BYTES};

    if (json_array_size(listing->items) == ROWS_PER_PAGE)
        return false;
    json_array_append_new(
        listing->items,
        JSON_SET(job_view(job, limits), {"cursor", json_count(listing->cursor->offset)}));
    return true;
}

int answer_jobs(struct exchange *exchange, struct error *error)
{
    struct jobs_walk walk;
    struct listing listing = {exchange_add_list(exchange, "items"), &walk.cursor};

    if (start_walk(exchange, &walk, error) < 0)
        return -1;
    walk.filter.text = exchange_text(exchange, "text");
    walk.visit = add_job;
    walk.owner = &listing;

    int64_t start = walk.cursor.offset;
    if (jobs_walk(exchange->queue, &walk, error) < 0)
        return -1;
    JSON_SET(exchange->reply, {"read", json_count(walk.cursor.offset - start)},
             {"cursor", json_count(walk.cursor.is_at_end ? -1 : walk.cursor.offset)});
    return 0;
}

int answer_cancel(struct exchange *exchange, struct error *error)
{
    const char *id = exchange_needed_text(exchange, "id", error);
    struct cancellation job = {.id = span_of(id)};
    struct app_cancelled cancelled;
    struct jobs_walk near;

    if (!id || start_walk(exchange, &near, error) < 0)
        return -1;
    /* Each renewal of a lease moves a reserved job to the back. */
    near.cursor.offset =
        near.place == KEY_RESERVED ? 0 : larger(0, near.cursor.offset - CANCEL_LEEWAY);
    near.cursor.deadline_ms += SLICE_MS;
    app_cancelled_begin(&cancelled, exchange->queue->store);
    int status = cancel_listed_job(exchange->queue, near.place, near.cursor, &job,
                                   &cancelled.listener, error);
    if (app_cancelled_finish(&cancelled, status, error) < 0)
        return -1;
    if (job.result == CANCELLED_NOTHING)
        return fail(error, EX_CHECK_FAILED,
                    "The job has moved on since it was listed, so it was not cancelled");
    JSON_SET(exchange->reply, {"runs_on", json_boolean(job.result == CANCELLED_ELSEWHERE)});
    return 0;
}
