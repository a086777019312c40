#include "ctl/serve/app_store.h"

#include "base/clock.h"

#include <stdlib.h>

enum {
    MIN_PAUSE_MS = 1000,
    PAUSE_PER_COUNTING_TIME = 20, /* so counting takes 5% of one database connection at most */
    PAUSE_AFTER_FAILURE_MS = 3000,
    /* A look waits this long for a store that counts within that time. */
    QUICK_MS = 40,
    /* Counts that were due for renewal this long ago are from an earlier visit. */
    OVERDUE_MS = 90000,
};

struct app_store {
    struct event_base *base;
    struct laravel_session *for_requests;
    struct laravel_session *for_counts;
    struct app_store_status status;
    bool is_counting;
    bool is_quick;
    bool has_removed; /* since this count began, which may therefore be too high */
    struct timer *deadline;
};

static void on_counts(void *owner, json_t *answer, const struct error *error)
{
    struct app_store *app_store = owner;
    struct app_store_status *status = &app_store->status;
    int64_t took_ms = json_get_count(answer, "took_ms");

    app_store->is_counting = false;
    app_store->is_quick = answer && took_ms < QUICK_MS;
    timer_stop(app_store->deadline);
    if (error) {
        if (status->state != APP_STORE_AWAY)
            error_report(error);
        status->state = APP_STORE_AWAY;
        status->problem = *error;
        status->counts.stale_at_ms = monotonic_ms() + PAUSE_AFTER_FAILURE_MS;
        return;
    }
    status->state = APP_STORE_OK;
    app_failed_counts_take(&status->counts, answer);
    status->counts.stale_at_ms = monotonic_ms();
    if (!app_store->has_removed)
        status->counts.stale_at_ms += larger(MIN_PAUSE_MS, took_ms * PAUSE_PER_COUNTING_TIME);
}

static void start_counting(struct app_store *app_store)
{
    app_store->is_counting = true;
    app_store->has_removed = false;
    laravel_session_ask(app_store->for_counts, app_failed_counts_question(), on_counts, app_store);
}

/* The timer is there only to make the loop return. */
static void on_deadline(UNUSED void *owner)
{
}

struct app_store *app_store_new(const struct laravel_loop *loop, const struct laravel_app *app)
{
    struct app_store *app_store = allocate(1, sizeof *app_store);

    app_store->base = loop->base;
    app_store->for_requests = laravel_session_new(loop, app);
    app_store->for_counts = laravel_session_new(loop, app);
    app_store->deadline = timer_new(loop->base, on_deadline, NULL);
    start_counting(app_store);
    return app_store;
}

void app_store_free(struct app_store *app_store)
{
    if (!app_store)
        return;
    laravel_session_free(app_store->for_requests);
    laravel_session_free(app_store->for_counts);
    timer_free(app_store->deadline);
    json_decref(app_store->status.counts.rows);
    free(app_store);
}

struct laravel_session *app_store_session(const struct app_store *app_store)
{
    return app_store->for_requests;
}

const struct app_store_status *app_store_look(struct app_store *app_store)
{
    struct app_store_status *status = &app_store->status;
    int64_t overdue_ms = monotonic_ms() - status->counts.stale_at_ms;

    if (app_store->is_counting || overdue_ms < 0)
        return status;
    if (overdue_ms > OVERDUE_MS && status->state == APP_STORE_OK)
        status->state = APP_STORE_COUNTING;
    start_counting(app_store);
    if (app_store->is_quick)
        timer_start(app_store->deadline, QUICK_MS);
    while (timer_is_running(app_store->deadline))
        event_base_loop(app_store->base, EVLOOP_ONCE);
    return status;
}

void app_store_note_removal(struct app_store *app_store, const struct store_queue *queue,
                            int64_t count)
{
    struct app_failed_counts *counts = &app_store->status.counts;
    json_t *row = app_failed_counts_find(counts, queue->store, queue->name);

    if (row)
        JSON_SET(row, {"count", json_count(larger(0, json_get_count(row, "count") - count))});
    app_store->has_removed = true;
    if (app_store->is_quick)
        counts->stale_at_ms = monotonic_ms();
}
