/*
 * A queue's figures for each job name: totals, and series over the ranges of the queue's own.
 * The names that are used most have figures of their own, and the rest share OTHER_NAMES.
 */
#pragma once

#include "core/store/history/figures.h"

#define OTHER_NAMES "(other)"

enum {
    NAME_STATS_MAX_NAMES = 100,
    NAME_STATS_MAX_NAME_BYTES = 256,
    NAME_STATS_MAX_POINTS = 28,
};

/* Adds to the list's first request, or puts a new one there. An empty name is among the rest. */
void name_stats_add(struct request_list *requests, const struct store_queue *queue,
                    struct span name, const struct figures *figures);

/* Some steps of time. The last is still filling. */
struct name_stats_steps {
    int64_t now_ms; /* by the server's clock */
    int64_t first_ms;
    int64_t step_ms;
    size_t count;
};

/* All of it is good only during the visit. */
struct name_stats {
    const struct store_queue *queue;
    struct span name;
    struct figures sum;
    const struct figures *points; /* one for each step */
};

typedef void name_stats_visitor(void *owner, const struct name_stats *stats);

/*
 * Each visits the names that have attempts, queue by queue, and runs the loop until it has seen
 * them all. `names` are the queues', and end in NULL.
 */

int name_stats_read_range(struct store *store, char *const *names, enum stats_range range,
                          struct name_stats_steps *steps, name_stats_visitor *visit, void *owner,
                          struct error *error);

/* These only grow, until they expire or the name loses its place. */
int name_stats_read_totals(struct store *store, char *const *names, name_stats_visitor *visit,
                           void *owner, struct error *error);
