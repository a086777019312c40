#include "core/store/lease/late_success.h"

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
    struct redis_request *request = redis_script(&script_late_find);

    store_add_keys(request, leases->queue, KEY_DELAYED, KEY_READY, KEY_RESERVED, KEY_FAILED,
                   KEY_RECORDS);
    /* From the slash on, as a stock worker puts a backslash before it. */
    redis_add(request, span_of(strchr(leases->owner, '/')));
    redis_add(request, span_of(cursor->stage ? cursor->stage : "0"));
    redis_add(request, span_of(cursor->position));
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
    struct redis_request *request = redis_script(&script_late_settle);

    store_add_keys(request, leases->queue, KEY_READY, KEY_NOTIFY, KEY_DELAYED);
    redis_add_key(request, leases->last_serial_key);
    store_add_keys(request, leases->queue, KEY_FAILED, KEY_RECORDS, FLOW_KEYS);
    hold_add_steps_key(request, leases);
    store_add_keys(request, leases->queue, KEY_FAILED_EXPORT);
    history_add_key(request, leases, settlement->id);

    redis_add(request, find->place);
    redis_add(request, find->where);
    redis_add(request, find->payload);
    redis_add_integer(request, respects_claim);
    redis_add(request, settlement->id);
    redis_add(request, settlement->flow);
    redis_add(request, settlement->result);
    redis_add(request, settlement->next);
    return request;
}
