/* The figures of each job name that a worker has yet to record. Their number is bounded. */
#pragma once

#include "core/store/history/name_stats.h"

enum {
    NAME_COUNTS_SLOTS = 256
};

/* A zeroed one is empty. Release with name_counts_free. */
struct name_counts {
    struct name_count **slots;
    struct name_count *latest;
    struct figures *rest; /* of the names that lost their slots */
};

/* Where to count an attempt of that name. It is good until the next call. */
struct figures *name_counts_of(struct name_counts *counts, struct span name);

/* Adds the requests that record them all, and empties it. */
void name_counts_take(struct name_counts *counts, const struct store_queue *queue,
                      struct request_list *requests);

void name_counts_free(struct name_counts *counts);
