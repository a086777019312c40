/* Routes for a queue's ready, delayed and reserved jobs. */
#include "base/clock.h"
#include "base/text.h"
#include "core/store/queue/cancel.h"
#include "ctl/serve/exchange.h"

enum {
    PAYLOAD_PREVIEW_BYTES = 4096,
    DATA_PREVIEW_BYTES = 160,
    /* How far the front of a queue has usually moved on, at most, since a job was listed. */
    CANCEL_LEEWAY = 2000,
};

struct listing {
    struct buffer *out;
    const struct job_cursor *cursor;
    size_t count;
};

static int start_walk(const struct exchange *exchange, struct jobs_walk *walk, struct error *error)
{
    static const enum queue_key places[] = {KEY_READY, KEY_DELAYED, KEY_RESERVED};
    const char *names[COUNT_OF(places) + 1] = {NULL};
    size_t index = 0;

    for (size_t i = 0; i < COUNT_OF(places); i++)
        names[i] = jobs_place_name(places[i]);
    if (exchange_choice(exchange, "state", names, &index, error) < 0)
        return -1;
    *walk =
        (struct jobs_walk){.place = places[index], .cursor.deadline_ms = monotonic_ms() + SLICE_MS};
    return exchange_count(exchange, "cursor", &walk->cursor.offset, error);
}

static bool add_job(void *owner, const struct listed_job *job)
{
    struct listing *listing = owner;
    struct buffer *out = listing->out;

    if (listing->count++ == ROWS_PER_PAGE)
        return false;
    json_open(out, NULL, '{');
    json_add_text(out, "id", job->id);
    json_add_text(out, "job", utf8_head(job->name, LONGEST_SHOWN_TEXT));
    json_add_count(out, "cursor", listing->cursor->offset);
    json_add_count(out, "attempts", job->payload.attempt_count);
    json_add_count(out, "age_ms", job->age_ms);
    json_add_count(out, "until_ms", job->until_ms);
    json_add_text(out, "worker", utf8_head(job->worker, LONGEST_SHOWN_TEXT));
    json_add_text(out, "data", utf8_head(job->payload.data, DATA_PREVIEW_BYTES));
    json_add_text(out, "payload", utf8_head(job->payload.text, PAYLOAD_PREVIEW_BYTES));
    json_add_flag(out, "is_cut", job->payload.text.size > PAYLOAD_PREVIEW_BYTES);
    json_close(out, '}');
    return true;
}

int answer_jobs(struct exchange *exchange, struct error *error)
{
    struct jobs_walk walk;
    struct listing listing = {.out = exchange->out, .cursor = &walk.cursor};

    if (start_walk(exchange, &walk, error) < 0)
        return -1;
    walk.filter.text = exchange_text(exchange, "text");
    walk.visit = add_job;
    walk.owner = &listing;

    int64_t start = walk.cursor.offset;
    json_open(exchange->out, "items", '[');
    if (jobs_walk(exchange->queue, &walk, error) < 0)
        return -1;
    json_close(exchange->out, ']');
    json_add_count(exchange->out, "read", walk.cursor.offset - start);
    json_add_count(exchange->out, "cursor", walk.cursor.is_at_end ? -1 : walk.cursor.offset);
    return 0;
}

int answer_cancel(struct exchange *exchange, struct error *error)
{
    const char *id = exchange_needed_text(exchange, "id", error);
    struct cancellation job = {.id = span_of(id)};
    struct jobs_walk near;

    if (!id || start_walk(exchange, &near, error) < 0)
        return -1;
    /* Each renewal of a lease moves a reserved job to the back. */
    near.cursor.offset =
        near.place == KEY_RESERVED ? 0 : larger(0, near.cursor.offset - CANCEL_LEEWAY);
    near.cursor.deadline_ms += SLICE_MS;
    if (cancel_listed_job(exchange->queue, near.place, near.cursor, &job, error) < 0)
        return -1;
    if (job.result == CANCELLED_NOTHING)
        return fail(error, EX_CHECK_FAILED,
                    "The job has moved on since it was listed, so it was not cancelled");
    json_add_flag(exchange->out, "runs_on", job.result == CANCELLED_ELSEWHERE);
    return 0;
}
