/* For the verbs whose operands are ids, which may be in any of the chosen queues. */
#pragma once

#include "core/store/queue/jobs/lookup.h"
#include "ctl/verbs/verb.h"

struct id_search {
    const struct invocation *call;
    unsigned kinds;
    struct sought_id *ids; /* one for each operand */
    int64_t acted_count;   /* of jobs; the visitor adds to it */
};

/* Release with id_search_finish. */
struct id_search id_search_begin(const struct invocation *call, unsigned kinds);

/* The search is the visitor's `owner`. */
int id_search_run(struct id_search *search, lookup_visitor *visit, struct error *error);

/* Prints the count. Passes a bad `status` on, and else fails if an id was not found. */
int id_search_finish(struct id_search *search, const char *participle, int status,
                     struct error *error);

/* For a verb with one operand and nothing to count. Returns 1 if it was found, 0 or -1. */
int look_up_operand(const struct invocation *call, unsigned kinds, lookup_visitor *visit,
                    void *owner, struct error *error);
