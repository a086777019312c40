#include "core/report/app_failed_count.h"

#include "base/clock.h"
#include "core/laravel/ask.h"

enum {
    MIN_PAUSE_MS = 10000,
    /* Nothing else is served meanwhile, so a slow application is asked more rarely. */
    PAUSE_PER_ASKING_TIME = 20,
};

/* laravel/FailedJobs.php writes the row. */
static void take_count(void *owner, const json_t *row)
{
    struct app_failed_counts *app_counts = owner;

    if (!queue_name_problem(json_get_text(row, "queue")) && json_get_count(row, "count") >= 0)
        json_array_append_new(app_counts->rows, json_deep_copy(row));
}

void app_failed_counts_refresh(struct app_failed_counts *app_counts, const struct store *store)
{
    const struct laravel_question question = {
        .words = (const char *const[]){"count", "queue:failed", NULL},
        .on_row = take_count,
        .owner = app_counts,
    };
    int64_t started_ms = monotonic_ms();
    struct error error;

    if (!store->app || started_ms < app_counts->stale_at_ms)
        return;
    json_decref(app_counts->rows);
    app_counts->rows = json_array();
    if (laravel_ask(store->app, &question, &error) < 0) {
        error_prefix(&error, "only the failed jobs in Redis are counted");
        error_report(&error);
    }

    int64_t now_ms = monotonic_ms();
    app_counts->stale_at_ms =
        now_ms + larger(MIN_PAUSE_MS, (now_ms - started_ms) * PAUSE_PER_ASKING_TIME);
}

char **app_failed_counts_add_queues(const struct app_failed_counts *app_counts,
                                    const struct store *store, char **names)
{
    struct key_space space = store_key_space(store);

    for (size_t i = 0; i < json_array_size(app_counts->rows); i++) {
        const char *queue = json_get_text(json_array_get(app_counts->rows, i), "queue").data;
        size_t at = 0;
        while (names[at] && !queue_is_same(&space, names[at], queue))
            at++;
        if (!names[at]) {
            names = reallocate(names, at + 2, sizeof *names);
            names[at] = text_copy(queue);
            names[at + 1] = NULL;
        }
    }
    return names;
}

void app_failed_counts_apply(const struct app_failed_counts *app_counts, const struct store *store,
                             struct overview *overview)
{
    struct key_space space = store_key_space(store);

    for (size_t at = 0; at < overview->queue_count; at++) {
        struct queue_overview *queue = &overview->queues[at];
        for (size_t i = 0; i < json_array_size(app_counts->rows); i++) {
            const json_t *row = json_array_get(app_counts->rows, i);
            if (queue_is_same(&space, queue->name, json_get_text(row, "queue").data))
                queue->app_failed += json_get_count(row, "count");
        }
        queue->counts.failed += queue->app_failed;
    }
}
