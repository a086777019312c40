#include "core/store/queue/jobs/lookup.h"

#include "base/clock.h"
#include "core/store/queue/jobs/job_keys.h"
#include "core/store/queue/queue_pipeline.h"
#include "lua/scripts.h"
#include "proto/job/payload.h"

static void ask_for_ids(void *owner, const struct store_queue *queue,
                        struct redis_request **requests)
{
    const struct lookup *lookup = owner;

    *requests = store_script(&script_lookup, queue);
    for (size_t i = 0; lookup->wanted_kinds & ID_RESULT && i < lookup->count; i++)
        job_keys_add_results(*requests, queue, span_of(lookup->ids[i].id));
    lookup_add_args(*requests, .wants_unfinished = (lookup->wanted_kinds & ID_UNFINISHED) != 0);
    for (size_t i = 0; i < lookup->count; i++)
        redis_add(*requests, span_of(lookup->ids[i].id));
}

static int visit_if_known(void *owner, const struct store_queue *queue, redisReply *const *replies,
                          struct error *error)
{
    const struct lookup *lookup = owner;
    bool is_any_known = false, are_all_found = true;

    for (size_t i = 0; i < lookup->count; i++) {
        struct sought_id *sought = &lookup->ids[i];
        unsigned kinds = (unsigned)reply_integer(reply_at(*replies, i));

        /* The script looks for an id in a job's text, where one that we made does not stand. */
        if (payload_may_have_made(span_of(sought->id)))
            kinds |= ID_UNFINISHED;
        sought->kinds = sought->is_found ? 0 : kinds & lookup->wanted_kinds;
        is_any_known |= sought->kinds != 0;
    }
    if (is_any_known && lookup->visit(lookup->owner, queue, lookup->ids, lookup->count, error) < 0)
        return -1;
    for (size_t i = 0; i < lookup->count; i++)
        are_all_found &= lookup->ids[i].is_found;
    return are_all_found ? QUEUE_PIPELINE_STOP : 0;
}

int lookup_run(struct store *store, char *const *names, const struct lookup *lookup,
               struct error *error)
{
    for (size_t first = 0; first < lookup->count; first += LOOKUP_MAX_IDS) {
        struct lookup part = *lookup;

        part.ids += first;
        part.count = (size_t)smaller((int64_t)(lookup->count - first), LOOKUP_MAX_IDS);
        const struct queue_pipeline pipeline = {ask_for_ids, 1, visit_if_known, .owner = &part};
        if (queue_pipeline_run(store, names, &pipeline, error) < 0)
            return -1;
    }
    return 0;
}
