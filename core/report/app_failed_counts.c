#include "core/report/app_failed_counts.h"

#include "base/clock.h"
#include "core/laravel/session.h"

enum {
    MIN_PAUSE_MS = 10000,
    /* Nothing else is served meanwhile, so a slow application is asked more rarely. */
    PAUSE_PER_ASKING_TIME = 20,
};

json_t *app_failed_counts_question(void)
{
    return JSON_OBJECT_OF({"ask", json_string("counts")});
}

void app_failed_counts_take(struct app_failed_counts *app_counts, const json_t *answer)
{
    const json_t *rows = json_object_get(answer, "counts");
    json_t *row;

    json_decref(app_counts->rows);
    app_counts->rows = json_array();
    for (size_t i = 0; (row = json_array_get(rows, i)); i++)
        if (!queue_name_problem(json_get_text(row, "queue")) && json_get_count(row, "count") >= 0)
            json_array_append(app_counts->rows, row);
}

void app_failed_counts_refresh(struct app_failed_counts *app_counts, const struct store *store)
{
    int64_t started_ms = monotonic_ms();
    struct error error;

    if (!store->app || started_ms < app_counts->stale_at_ms)
        return;

    struct laravel_session *session = laravel_session_new(NULL, store->app);
    json_t *answer = laravel_session_call(session, app_failed_counts_question(), &error);
    if (!answer) {
        error_prefix(&error, "only the failed jobs in Redis are counted");
        error_report(&error);
    }
    app_failed_counts_take(app_counts, answer);
    json_decref(answer);
    laravel_session_free(session);

    int64_t now_ms = monotonic_ms();
    app_counts->stale_at_ms =
        now_ms + larger(MIN_PAUSE_MS, (now_ms - started_ms) * PAUSE_PER_ASKING_TIME);
}

json_t *app_failed_counts_find(const struct app_failed_counts *app_counts,
                               const struct store *store, const char *queue)
{
    struct key_space space = store_key_space(store);
    json_t *row;

    for (size_t i = 0; (row = json_array_get(app_counts->rows, i)); i++)
        if (queue_is_same(&space, queue, json_get_text(row, "queue").data))
            break;
    return row;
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
            if (queue_is_same(&space, queue->name, json_get_text(row, "queue").data)) {
                queue->app_failed += json_get_count(row, "count");
                queue->app_until = larger(queue->app_until, json_get_count(row, "until"));
            }
        }
        queue->counts.failed += queue->app_failed;
    }
}
