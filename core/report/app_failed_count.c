#include "core/report/app_failed_count.h"

#include "base/clock.h"
#include "core/laravel/application.h"

#include <stdlib.h>

enum {
    SHORTEST_PAUSE_MS = 10000,
    /* Nothing else is served meanwhile, so a slow application is asked more rarely. */
    PAUSE_PER_ASKING_TIME = 20,
};

struct app_count {
    char *queue;
    int64_t count;
};

/* laravel/FailedJobs.php writes the row. */
static void take_count(void *owner, const json_t *row)
{
    struct app_tally *tally = owner;
    struct span queue = json_get_text(row, "queue");
    int64_t count = json_get_count(row, "count");

    if (!queue_name_problem(queue) && count >= 0) {
        tally->counts = reallocate(tally->counts, tally->queue_count + 1, sizeof *tally->counts);
        tally->counts[tally->queue_count++] = (struct app_count){span_copy(queue), count};
    }
}

void app_tally_refresh(struct app_tally *tally, const struct store *store)
{
    const struct laravel_question question = {
        .words = (const char *const[]){"count", "queue:failed", NULL},
        .on_row = take_count,
        .owner = tally,
    };
    int64_t started_ms = monotonic_ms();
    struct error error;

    if (!store->app || started_ms < tally->stale_at_ms)
        return;
    app_tally_free(tally);
    if (laravel_ask(store->app, &question, &error) < 0) {
        error_prefix(&error, "only the failed jobs in Redis are counted");
        error_report(&error);
    }

    int64_t now_ms = monotonic_ms();
    tally->stale_at_ms =
        now_ms + larger(SHORTEST_PAUSE_MS, (now_ms - started_ms) * PAUSE_PER_ASKING_TIME);
}

char **app_tally_add_queues(const struct app_tally *tally, const struct store *store, char **names)
{
    struct key_space space = store_key_space(store);

    for (size_t i = 0; i < tally->queue_count; i++) {
        size_t at = 0;
        while (names[at] && !queue_is_same(&space, names[at], tally->counts[i].queue))
            at++;
        if (!names[at]) {
            names = reallocate(names, at + 2, sizeof *names);
            names[at] = text_copy(tally->counts[i].queue);
            names[at + 1] = NULL;
        }
    }
    return names;
}

void app_tally_add_counts(const struct app_tally *tally, const struct store *store,
                          struct glance *glance)
{
    struct key_space space = store_key_space(store);

    for (size_t at = 0; at < glance->queue_count; at++) {
        struct queue_glance *queue = &glance->queues[at];
        for (size_t i = 0; i < tally->queue_count; i++)
            if (queue_is_same(&space, queue->name, tally->counts[i].queue))
                queue->app_failed += tally->counts[i].count;
        queue->counts.failed += queue->app_failed;
    }
}

void app_tally_free(struct app_tally *tally)
{
    for (size_t i = 0; i < tally->queue_count; i++)
        free(tally->counts[i].queue);
    free(tally->counts);
    *tally = (struct app_tally){0};
}
