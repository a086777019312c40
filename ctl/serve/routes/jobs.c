/* Routes for a queue's ready, delayed and reserved jobs. */
#include "base/clock.h"
#include "core/report/app_cancelled.h"
#include "core/store/queue/jobs/cancel.h"
#include "ctl/serve/routes/filters.h"
#include "ctl/serve/routes/routes.h"
#include "ctl/views/job.h"

#include <stdio.h>

enum {
    PAYLOAD_PREVIEW_BYTES = 4096,
    DATA_PREVIEW_BYTES = 160,
};

static int start_walk(const struct exchange *exchange, struct jobs_walk *walk, struct error *error)
{
    size_t index = PLACE_READY - FIRST_PLACE;

    if (exchange_choice(exchange, "state", jobs_place_names + FIRST_PLACE, &index, error) < 0)
        return -1;
    *walk = (struct jobs_walk){.place = (enum queue_key)(FIRST_PLACE + index),
                               .filter = exchange_filter(exchange)};
    return exchange_cursor(exchange, &walk->cursor, error);
}

static bool add_job(void *items, const struct listed_job *job)
{
    const struct job_view_limits limits = {MAX_SHOWN_TEXT_BYTES, DATA_PREVIEW_BYTES,
                                           PAYLOAD_PREVIEW_BYTES};

    if (json_array_size(items) == ROWS_PER_PAGE)
        return false;

    struct job_cursor cursor = cursor_at(job->page, job->index);
    json_array_append_new(
        items, JSON_SET(job_view(job, limits), {"cursor", json_string(cursor_text(&cursor).text)}));
    return true;
}

int answer_jobs(struct exchange *exchange, struct error *error)
{
    struct jobs_walk walk;

    if (span_equals(span_of(exchange_text(exchange, "state")), SPAN("done")))
        return answer_done_jobs(exchange, error);
    if (start_walk(exchange, &walk, error) < 0)
        return -1;
    walk.visit = add_job;
    walk.owner = exchange_add_list(exchange, "items");
    if (jobs_walk(exchange->queue, &walk, error) < 0)
        return -1;
    exchange_add_cursor(exchange, &walk.cursor);
    return 0;
}

/* Looks where the job was listed, and then among the first of each place, where it goes next. */
int answer_unfinished_payload(struct exchange *exchange, struct error *error)
{
    const char *id = exchange_needed_text(exchange, "id", error);
    struct jobs_walk near;

    if (!id || start_walk(exchange, &near, error) < 0)
        return -1;

    int found = jobs_find_near(exchange->queue, near.place, &near.cursor, span_of(id),
                               exchange->out, error);
    for (int place = LAST_PLACE; found == 0 && place >= FIRST_PLACE; place--)
        found = jobs_find_near(exchange->queue, (enum queue_key)place,
                               &(struct job_cursor){.deadline_ms = monotonic_ms() + SLICE_MS},
                               span_of(id), exchange->out, error);
    if (found == 0)
        return fail(error, EX_CHECK_FAILED, "%s has moved on since it was listed", id);
    return found < 0 ? -1 : 0;
}

static void set_flag(void *flag)
{
    *(bool *)flag = true;
}

static void serve_others(void *backend)
{
    bool is_over = false;
    struct timer *turn = timer_new(backend_loop(backend), set_flag, &is_over);

    timer_start_soon(turn);
    backend_wait_serving(backend, &is_over);
    timer_free(turn);
}

int answer_cancel(struct exchange *exchange, struct error *error)
{
    static const char *const results[] = {
        [CANCELLED_NOTHING] = "gone",
        [CANCELLED_WAITING] = "deleted",
        [CANCELLED_RUNNING] = "stopping",
        [CANCELLED_ELSEWHERE] = "runs_on",
    };
    const char *id = exchange_needed_text(exchange, "id", error);
    struct cancellation job = {.id = span_of(id)};
    struct app_cancelled cancelled;
    struct jobs_walk near;

    if (!id || start_walk(exchange, &near, error) < 0)
        return -1;
    app_cancelled_begin(&cancelled, exchange->queue->store);
    cancelled.base = backend_loop(exchange->backend);
    int status =
        cancel_listed_job(exchange->queue, near.place, near.cursor, &job, &cancelled.listener,
                          &(struct between_steps){serve_others, exchange->backend}, error);
    if (app_cancelled_finish(&cancelled, status, error) < 0)
        return -1;
    JSON_SET(exchange->reply, {"result", json_string(results[job.result])});
    if (job.result == CANCELLED_RUNNING)
        JSON_SET(exchange->reply, {"worker", json_c_text(job.stop.worker)},
                 {"order", json_count(job.stop.order)});
    return 0;
}

int answer_stopping(struct exchange *exchange, struct error *error)
{
    static const char *const states[] = {
        [STOP_DONE] = "stopped", [STOP_PENDING] = "running", [STOP_UNKNOWN] = "unknown"};
    const char *id = exchange_needed_text(exchange, "id", error);
    const char *worker = exchange_needed_text(exchange, "worker", error);
    struct job_stop stop = {.order = NEVER};
    enum stop_state state;

    if (!id || !worker || exchange_count(exchange, "order", &stop.order, error) < 0)
        return -1;
    snprintf(stop.id, sizeof stop.id, "%s", id);
    snprintf(stop.worker, sizeof stop.worker, "%s", worker);
    if (job_stop_read(exchange->store, &stop, &state, error) < 0)
        return -1;
    JSON_SET(exchange->reply, {"state", json_string(states[state])});
    return 0;
}
