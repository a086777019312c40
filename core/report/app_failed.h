/* The failed jobs that a Laravel application keeps itself, as if they were in our store. */
#pragma once

#include "core/report/overview.h"
#include "core/store/failed/failed.h"
#include "proto/json.h"

struct app_failed_scope {
    const char *queues; /* names between commas; NULL for all */
    char *const *ids;   /* ends in NULL; NULL for all */
    bool wants_payloads;
};

/*
 * As failed_walk, but with no cursor, and without running the loop. A record's `queue` has only a
 * name. Does nothing if the store belongs to no application.
 */
int app_failed_walk(const struct store *store, const struct app_failed_scope *scope,
                    struct failed_walk *walk, struct error *error);

/* Asking boots PHP, so the counts are reused. Starts as {0}. Release `rows` with json_decref. */
struct app_failed_counts {
    json_t *rows; /* each with a "queue" and its "count" */
    int64_t stale_at_ms;
};

/*
 * Asks the store's application, if it has one, unless the last answer is recent. It does not run
 * the loop. A failure is reported on stderr and leaves no counts, so that Redis's are still shown.
 */
void app_failed_counts_refresh(struct app_failed_counts *app_counts, const struct store *store);

/* Takes over a list that ends in NULL, and returns it with the counted queues that it lacked. */
char **app_failed_counts_add_queues(const struct app_failed_counts *app_counts,
                                    const struct store *store, char **names);

/* Sets each queue's `app_failed`, and adds that to its count of failed jobs. */
void app_failed_counts_apply(const struct app_failed_counts *app_counts, const struct store *store,
                             struct overview *overview);
