/* Finds which queues know some ids, without a round trip for each queue or id. */
#pragma once

#include "core/store/store.h"

enum {
    LOOKUP_MAX_IDS = 1000 /* in one visit */
};

struct sought_id {
    const char *id;
    bool is_found;  /* the visitor sets it, and no further queue is tried */
    unsigned kinds; /* of those wanted, what it is in the queue being visited; 0 once found */
};

/* Returns 0 or -1. */
typedef int lookup_visitor(void *owner, const struct store_queue *queue, struct sought_id *ids,
                           size_t count, struct error *error);

struct lookup {
    unsigned wanted_kinds; /* of enum id_kind */
    struct sought_id *ids;
    size_t count;
    lookup_visitor *visit;
    void *owner;
};

/* Visits those of the queues that know any of the ids, until all are found. Runs the loop. */
int lookup_run(struct store *store, char *const *names, const struct lookup *lookup,
               struct error *error);
