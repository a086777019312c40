#include "core/store/lease/lease_ops.h"

#include "lua/scripts.h"

#include <stdlib.h>

enum {
    SEARCH_STEP = 100
};

void lease_queue_init(struct lease_queue *leases, struct store *store, const char *queue,
                      const char *owner)
{
    struct key_space space = store_key_space(store);
    char *last_serial = text_format("holder:%s", owner);

    *leases = (struct lease_queue){.queue = store_queue_new(store, queue), .owner = owner};
    leases->queue->keys[KEY_LAST_SERIAL] = key_beside_queue(&space, queue, last_serial);
    free(last_serial);
}

void lease_queue_free(struct lease_queue *leases)
{
    store_queue_free(leases->queue);
}

static const struct redis_script *script_for(const struct reserve_call *call)
{
    for (size_t i = 0; i < call->queue_count; i++)
        if (call->queues[i].leases->has_groups)
            return &script_reserve_groups;
    /* The shortcut would take a queue that has lost its declaration for one with no limits. */
    return call->guess == GUESS_BACKLOG && !call->queues[call->queue_count - 1].is_declared
               ? &script_reserve_backlog
               : &script_reserve;
}

void reserve_send(const struct reserve_call *call, redis_callback *callback, void *owner)
{
    struct redis_request *request = redis_script(script_for(call));
    const struct reserve_options *last = &call->queues[call->queue_count - 1];

    for (const struct reserve_options *each = call->queues; each <= last; each++)
        store_add_script_keys(request, each->leases->queue);
    reserve_add_args(request, .owner = span_of(last->leases->owner), .call_number = call->number,
                     .wanted = (int64_t)call->wanted, .lease_ms = call->lease_ms,
                     .horizon_ms = call->horizon_ms,
                     .expects_nothing = call->guess == GUESS_NOTHING);
    for (const struct reserve_options *each = call->queues; each <= last; each++)
        reserve_add_repeated(request, .quota = (int64_t)each->quota,
                             .confirmed_serial = each->leases->confirmed_serial,
                             .should_promote = each->should_promote || each->was_woken,
                             .was_woken = each->was_woken,
                             .reclaim_before_ms = each->reclaim.before_ms,
                             .reclaim_max_lease_ms = each->reclaim.max_lease_ms,
                             .expected_ms = each->expected_ms, .is_declared = each->is_declared);

    if (request->script == &script_reserve_backlog)
        store_let_overlap(request, &last->leases->queue->has_sent_backlog);
    request->may_be_overtaken = true; /* the script refuses a call that arrives after a later one */
    redis_send(last->leases->queue->store->redis, request, callback, owner);
}

struct reserve_report reserve_read_report(const redisReply *reply, size_t index, size_t count)
{
    const redisReply *backlog_jobs = reply_at(reply, 0);
    const redisReply *row = reply_at(reply, index + 2);

    if (reply_count(backlog_jobs) > 0 && index == count - 1)
        return (struct reserve_report){
            .state = QUEUE_OPEN,
            .waiting = NOT_COUNTED,
            .due_in_ms = NOT_CHECKED,
            .expiry_in_ms = NOT_CHECKED,
            .jobs = backlog_jobs,
        };
    if (!row)
        return (struct reserve_report){
            .state = QUEUE_EMPTY,
            .due_in_ms = BEYOND_HORIZON,
            .expiry_in_ms = BEYOND_HORIZON,
        };
    return (struct reserve_report){
        .problem = reply_span(row).data,
        .state = (enum queue_state)reply_integer(reply_at(row, 0)),
        .server_ms = reply_integer(reply_at(reply, 1)),
        .waiting = reply_integer(reply_at(row, 1)),
        .due_in_ms = reply_integer(reply_at(row, 2)),
        .expiry_in_ms = reply_integer(reply_at(row, 3)),
        .jobs = reply_at(row, 4),
        .open_in_ms = reply_integer(reply_at(row, 5)),
        .limits_concurrency = reply_integer(reply_at(row, 6)),
        .passed_over_lease_ms = reply_integer(reply_at(row, 7)),
        .has_groups = reply_at(row, 8) && reply_at(row, 8)->type == REDIS_REPLY_ARRAY,
        .groups = reply_at(row, 8),
        .outline = reply_span(reply_at(reply_at(row, 9), 0)),
        .reference = reply_span(reply_at(reply_at(row, 9), 1)),
    };
}

struct redis_request *renew_request(const struct lease_queue *leases, int64_t lease_ms,
                                    bool may_restore, int64_t fence)
{
    struct redis_request *request = store_script(&script_renew, leases->queue);

    renew_add_args(request, .owner = span_of(leases->owner), .lease_ms = lease_ms,
                   .confirmed_serial = may_restore ? 0 : leases->confirmed_serial, .fence = fence);
    return request;
}

void renew_add_job(struct redis_request *request, int64_t serial, struct span reserved)
{
    renew_add_repeated(request, .serial = serial, .reserved = reserved);
}

struct renewal_report renew_read_report(const redisReply *reply)
{
    return (struct renewal_report){reply_integer(reply_at(reply, 0)), reply_at(reply, 1)};
}

struct redis_request *owned_search_request(const struct lease_queue *leases, struct span cursor)
{
    struct redis_request *request = redis_command("ZSCAN");
    char *pattern = text_format("*\"lease\":\"%s:*", leases->owner);

    redis_add_key(request, leases->queue->keys[KEY_RESERVED]);
    redis_add(request, cursor);
    redis_add(request, SPAN("MATCH"));
    redis_add(request, span_of(pattern));
    redis_add(request, SPAN("COUNT"));
    redis_add_integer(request, SEARCH_STEP);
    free(pattern);
    return request;
}

struct search_page owned_search_read(const redisReply *reply)
{
    struct span cursor = reply_span(reply_at(reply, 0));
    const redisReply *found = reply_at(reply, 1);

    return (struct search_page){
        .cursor = span_equals(cursor, SPAN("0")) ? NO_SPAN : cursor,
        .count = reply_count(found) / 2,
        .found = found,
    };
}

redisReply *owned_search_item(const struct search_page *page, size_t index)
{
    return reply_at(page->found, 2 * index);
}

struct redis_request *last_serial_delete_request(const struct lease_queue *leases)
{
    struct redis_request *request = redis_command("DEL");
    redis_add_key(request, leases->queue->keys[KEY_LAST_SERIAL]);
    return request;
}

struct redis_request *restore_request(const struct lease_queue *leases, int64_t lease_ms)
{
    struct redis_request *request = store_script(&script_restore, leases->queue);

    restore_add_args(request, .lease_ms = lease_ms);
    return request;
}

void restore_add_job(struct redis_request *request, int64_t serial, struct span reserved,
                     struct span original, struct span step_id, struct span superseded)
{
    restore_add_repeated(request, .serial = serial, .reserved = reserved, .original = original,
                         .step_id = step_id, .superseded = superseded);
}

struct redis_request *unrenewed_search_request(const struct lease_queue *leases, int64_t within_ms)
{
    struct redis_request *request = store_script(&script_unrenewed_search, leases->queue);

    unrenewed_search_add_args(request, .owner = span_of(leases->owner),
                              .confirmed_serial = leases->confirmed_serial, .within_ms = within_ms);
    return request;
}
