#include "core/store/lease/late_success.h"

#include "core/store/queue/jobs/job_keys.h"
#include "lua/scripts.h"

#include <stdlib.h>

void late_cursor_free(struct late_cursor *cursor)
{
    free(cursor->stage);
    free(cursor->position);
    *cursor = (struct late_cursor){0};
}

struct redis_request *late_search_request(const struct lease_queue *leases,
                                          const struct late_cursor *cursor)
{
    struct redis_request *request = store_script(&script_late_find, leases->queue);

    /* The text starts at the slash, as a stock worker puts a backslash before it. */
    late_find_add_args(request, .text = span_of(strchr(leases->owner, '/')),
                       .stage = span_of(cursor->stage ? cursor->stage : "0"),
                       .cursor = span_of(cursor->position));
    return request;
}

size_t late_find_count(const redisReply *reply)
{
    return reply_count(reply_at(reply, 2));
}

struct late_find late_find_at(const redisReply *reply, size_t index)
{
    const redisReply *row = reply_at(reply_at(reply, 2), index);

    return (struct late_find){
        .place = reply_span(reply_at(row, 0)),
        .where = reply_span(reply_at(row, 1)),
        .payload = reply_span(reply_at(row, 2)),
    };
}

bool late_cursor_advance(struct late_cursor *cursor, const redisReply *reply)
{
    struct span stage = reply_span(reply_at(reply, 0));

    late_cursor_free(cursor);
    if (stage.size == 0)
        return false;
    cursor->stage = span_copy(stage);
    cursor->position = span_copy(reply_span(reply_at(reply, 1)));
    return true;
}

struct redis_request *late_settle_request(const struct lease_queue *leases,
                                          const struct late_find *find,
                                          const struct settlement *settlement, bool respects_claim)
{
    struct redis_request *request = store_script(&script_late_settle, leases->queue);

    late_settle_add_keys(request, .attempts = job_key(leases->queue, "history", settlement->id));
    late_settle_add_args(request, .place = find->place, .where = find->where,
                         .payload = find->payload, .respects_claim = respects_claim,
                         .id = settlement->id, .flow = settlement->flow,
                         .result = settlement->result, .next_payload = settlement->next);
    return request;
}
