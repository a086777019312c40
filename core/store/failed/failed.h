/* A queue's failed store. Each call runs the loop until it has its answer. */
#pragma once

#include "core/store/queue/jobs/filter.h"
#include "core/store/store.h"

/* All of it is good only during the visit. The JSON is as proto/record.h writes it. */
struct failed_record {
    const struct store_queue *queue;
    struct span id;
    int64_t failed_at_ms;
    int64_t age_ms; /* by the server's clock */
    struct span summary;
    struct span attempts; /* a JSON array of attempts */
    struct span payload;
    struct span exception; /* with its trace; only from core/report/app_failed.h */
    bool is_in_group;      /* the one that the filter names */
};

enum failed_choice {
    FAILED_KEEP,
    FAILED_PICK, /* for the walk's action */
    FAILED_STOP,
};

enum failed_action {
    FAILED_FORGET,
    FAILED_RETRY, /* as a new job, with all its tries */
};

struct failed_walk {
    /* NULL picks all. It gets a record's attempts and payload only if it needs them. */
    enum failed_choice (*choose)(void *owner, const struct failed_record *record);
    void *owner;
    struct job_filter filter; /* `choose` sees only what it takes */
    struct job_cursor cursor; /* FAILED_STOP leaves it before that record */
    bool is_newest_first;
    bool needs_attempts;
    bool needs_payload;
    enum failed_action action;
    int64_t acted_count; /* the walk adds to this */
};

/* The record needs its attempts and payload, if the filter looks at those. */
bool failed_filter_takes(const struct job_filter *filter, const struct failed_record *record);

/* Visits the records that are there when it starts, a page at a time. */
int failed_walk(const struct store_queue *queue, struct failed_walk *walk, struct error *error);

/* The same from the start of each queue, until FAILED_STOP. `names` ends in NULL. */
int failed_walk_queues(struct store *store, char *const *names, struct failed_walk *walk,
                       struct error *error);

/* Returns 1 after visiting the record, 0 if there is none, or -1. */
int failed_read(const struct store_queue *queue, struct span id,
                void (*visit)(void *owner, const struct failed_record *record), void *owner,
                struct error *error);

/* A job keeps its id when it is retried, so only the time tells one of its failures from another.
 */
struct failure {
    struct span id;
    int64_t failed_at_ms; /* 0 for whichever has a record */
};

/* Acts on those of the failures that still have their record. Adds how many to `acted_count`. */
int failed_act(const struct store_queue *queue, enum failed_action action,
               const struct failure *failures, size_t count, int64_t *acted_count,
               struct error *error);
