/* Routes for any job by its id, and for a queue's done jobs. */
#include "base/clock.h"
#include "core/report/job_search.h"
#include "ctl/serve/routes/filters.h"
#include "ctl/serve/routes/routes.h"
#include "ctl/views/done_job.h"
#include "ctl/views/job_status.h"

#include <inttypes.h>

enum {
    MAX_SHOWN_PAYLOAD_BYTES = 64 << 10
};

static int refuse_cursor(struct error *error)
{
    return fail(error, EX_USAGE, "\"cursor\" must be one that the last reply gave");
}

static void set_job(void *reply, const struct job_status *status)
{
    JSON_SET(reply, {"job", job_status_view(status, MAX_SHOWN_PAYLOAD_BYTES)});
}

static int add_extent(void *list, const struct store_queue *queue, const struct done_extent *extent,
                      UNUSED struct error *error)
{
    json_array_append_new(list, done_extent_view(queue, extent));
    return 0;
}

int answer_job(struct exchange *exchange, struct error *error)
{
    const char *id = exchange_needed_text(exchange, "id", error);
    const char *cursor = exchange_text(exchange, "cursor");
    struct job_search search = {{id, set_job, exchange->reply},
                                .needs_payload = exchange_text(exchange, "search"),
                                .deadline_ms = monotonic_ms() + SLICE_MS};

    if (!id)
        return -1;
    if (cursor && !job_search_cursor_parse(span_of(cursor), &search.cursor))
        return refuse_cursor(error);
    JSON_SET(exchange->reply, {"job", json_null()}, {"cursor", json_null()});

    enum job_search_result result =
        job_search_run(exchange->store, exchange->queue_names, &search, error);
    if (result == JOB_SEARCH_OUT_OF_TIME || result == JOB_SEARCH_WAITING) {
        struct buffer text = {0};

        job_search_cursor_add(&text, &search.cursor);
        JSON_SET(exchange->reply, {"cursor", json_text(buffer_span(&text))},
                 {"pause_ms", json_count(result == JOB_SEARCH_WAITING ? JOB_SEARCH_PAUSE_MS : 0)});
        buffer_free(&text);
    }
    /* These say that all has been searched, even if a worker may yet record the job as done. */
    if (result == JOB_SEARCH_NOT_FOUND || result == JOB_SEARCH_WAITING)
        return done_jobs_read_extents(exchange->store, exchange->queue_names, add_extent,
                                      exchange_add_list(exchange, "histories"), error);
    return result == JOB_SEARCH_FAILED ? -1 : 0;
}

static bool add_done_job(void *items, const struct done_job *job)
{
    if (json_array_size(items) == ROWS_PER_PAGE)
        return false;
    json_array_append_new(items, done_job_view(job));
    return true;
}

static bool parse_done_cursor(struct span text, struct done_cursor *cursor)
{
    struct span chunk;

    return span_split(&text, '.', &chunk) && span_to_count(chunk, &cursor->chunk) &&
           span_to_count(text, &cursor->passed);
}

int answer_done_jobs(struct exchange *exchange, struct error *error)
{
    const char *cursor = exchange_text(exchange, "cursor");
    struct done_walk walk = {exchange_filter(exchange), .deadline_ms = monotonic_ms() + SLICE_MS,
                             .visit = add_done_job, .owner = exchange_add_list(exchange, "items")};

    if (cursor && !parse_done_cursor(span_of(cursor), &walk.cursor))
        return refuse_cursor(error);
    if (done_jobs_walk(exchange->queue, &walk, error) < 0)
        return -1;
    JSON_SET(exchange->reply, {"read", json_count(walk.read_count)},
             {"history", done_extent_view(exchange->queue, &walk.extent)},
             {"cursor", walk.is_at_end ? json_null()
                                       : json_sprintf("%" PRId64 ".%" PRId64, walk.cursor.chunk,
                                                      walk.cursor.passed)});
    return 0;
}
