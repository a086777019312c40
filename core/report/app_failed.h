/* The failed jobs that a Laravel application keeps itself, as if they were in our store. */
#pragma once

#include "core/store/failed/failed.h"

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
