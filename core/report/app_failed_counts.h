/* How many failed jobs a Laravel application keeps of each queue on Redis. */
#pragma once

#include "core/report/overview.h"
#include "proto/json/json.h"

/* Asking boots PHP, so the counts are reused. Starts as {0}. Release `rows` with json_decref. */
struct app_failed_counts {
    json_t *rows; /* each with a "queue", its "count", and the "until" that takes in those */
    int64_t stale_at_ms;
};

/*
 * Asks the store's application, if it has one, unless the last answer is recent. It does not run
 * the loop. A failure is reported on stderr and leaves no counts, so that Redis's are still shown.
 */
void app_failed_counts_refresh(struct app_failed_counts *app_counts, const struct store *store);

/* For a caller that asks a laravel_session itself. */
json_t *app_failed_counts_question(void);
void app_failed_counts_take(struct app_failed_counts *app_counts, const json_t *answer);

/* The queue's row, or NULL. */
json_t *app_failed_counts_find(const struct app_failed_counts *app_counts,
                               const struct store *store, const char *queue);

/* Takes over a list that ends in NULL, and returns it with the counted queues that it lacked. */
char **app_failed_counts_add_queues(const struct app_failed_counts *app_counts,
                                    const struct store *store, char **names);

/* Sets each queue's `app_failed` and `app_until`, and adds the first to its count of failed jobs.
 */
void app_failed_counts_apply(const struct app_failed_counts *app_counts, const struct store *store,
                             struct overview *overview);
