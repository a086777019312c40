/* The failed jobs that a Laravel application keeps itself, as if they were in our store. */
#pragma once

#include "core/laravel/session.h"
#include "core/store/failed/failed.h"
#include "proto/json/json.h"

struct app_failed_scope {
    const char *queues;  /* names between commas; NULL for all */
    char *const *ids;    /* ends in NULL; NULL for all */
    bool wants_payloads; /* and whole exceptions */
    bool is_only_redis;  /* leaves out the jobs of other queue drivers, as the counts do */
};

/*
 * As failed_walk, but with no cursor, and without running the loop. A record's `queue` has only a
 * name. Does nothing if the store belongs to no application.
 */
int app_failed_walk(struct store *store, const struct app_failed_scope *scope,
                    struct failed_walk *walk, struct error *error);

/* The same a page at a time. Set the first group of members. Release with app_paging_free. */
struct app_paging {
    struct store *store;
    struct laravel_session *session;
    struct app_failed_scope scope;
    struct failed_walk *walk; /* of its cursor, only `is_at_end` is used */
    int64_t until;            /* from the counts: later failures are left out. -1 for now */
    char *cursor;             /* where to go on; NULL at the start */

    int64_t read_count;
    bool has_failed; /* to ask Redis, for this reason: */
    struct error failure;
    bool has_stopped;      /* by FAILED_STOP */
    json_t *picked;        /* the ids on this page that are for the action */
    int64_t refused_count; /* jobs that the application would not retry */
    struct error refusal;  /* why not the first of them */
};

/* Visits the next page, and acts on what was picked there. */
int app_paging_step(struct app_paging *paging, struct error *error);

void app_paging_free(struct app_paging *paging);
