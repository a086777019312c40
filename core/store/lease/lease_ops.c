#include "core/store/lease/lease_ops.h"

#include "lua/scripts.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    SEARCH_STEP = 100
};

static const char *const guess_names[] = {
    [GUESS_NONE] = "",
    [GUESS_NOTHING] = "nothing",
    [GUESS_BACKLOG] = "backlog",
};

void lease_queue_init(struct lease_queue *leases, struct store *store, const char *queue,
                      const char *owner)
{
    struct key_space space = store_key_space(store);
    char *last_serial = text_format("holder:%s", owner);

    *leases = (struct lease_queue){
        .queue = store_queue_new(store, queue),
        .owner = owner,
        .last_serial_key = key_beside_queue(&space, queue, last_serial),
        .history_key_stem = key_beside_queue(&space, queue, "history:"),
    };
    free(last_serial);
}

void lease_queue_free(struct lease_queue *leases)
{
    store_queue_free(leases->queue);
    free(leases->last_serial_key);
    free(leases->history_key_stem);
}

static void add_reclaim_terms(struct redis_request *request, const struct reclaim_terms *terms)
{
    char *text = terms->before_ms
                     ? text_format("%" PRId64 " %" PRId64, terms->before_ms, terms->max_lease_ms)
                     : NULL;

    redis_add(request, span_of(text));
    free(text);
}

void reserve_send(const struct reserve_call *call, redis_callback *callback, void *owner)
{
    struct redis_request *request = redis_script(&script_reserve);
    const struct reserve_options *end = call->queues + call->queue_count;

    for (const struct reserve_options *each = call->queues; each < end; each++) {
        store_add_keys(request, each->leases->queue, KEY_READY, KEY_NOTIFY, KEY_DELAYED,
                       KEY_RESERVED, KEY_CONTROL);
        redis_add_key(request, each->leases->last_serial_key);
    }
    redis_add(request, span_of(call->queues->leases->owner));
    redis_add_integer(request, call->number);
    redis_add_integer(request, (int64_t)call->wanted);
    redis_add_integer(request, call->lease_ms);
    redis_add_integer(request, call->horizon_ms);
    redis_add(request, span_of(guess_names[call->guess]));
    for (const struct reserve_options *each = call->queues; each < end; each++) {
        redis_add_integer(request, (int64_t)each->quota);
        redis_add_integer(request, each->leases->confirmed_serial);
        redis_add(request, span_of(each->was_woken ? "w" : each->should_promote ? "t" : ""));
        add_reclaim_terms(request, &each->reclaim);
        redis_add_integer(request, each->expected_ms);
    }
    request->may_be_overtaken = true; /* the witness bars a call that comes after a later one */
    redis_send(call->queues->leases->queue->store->redis, request, callback, owner);
}

struct reserve_report reserve_read_report(const redisReply *reply, size_t index, size_t count)
{
    bool is_backlog = reply_span(reply_at(reply, 0)).data;
    const redisReply *row = is_backlog ? NULL : reply_at(reply, index + 1);

    if (is_backlog && index == count - 1)
        return (struct reserve_report){
            .state = QUEUE_OPEN,
            .waiting = NOT_COUNTED,
            .due_in_ms = NOT_CHECKED,
            .expiry_in_ms = NOT_CHECKED,
            .jobs = reply,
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
        .server_ms = reply_integer(reply_at(reply, 0)),
        .waiting = reply_integer(reply_at(row, 1)),
        .due_in_ms = reply_integer(reply_at(row, 2)),
        .expiry_in_ms = reply_integer(reply_at(row, 3)),
        .jobs = reply_at(row, 4),
        .open_in_ms = reply_integer(reply_at(row, 5)),
        .limits_concurrency = reply_integer(reply_at(row, 6)),
        .passed_over_lease_ms = reply_integer(reply_at(row, 7)),
        .outline = reply_span(reply_at(reply_at(row, 8), 0)),
        .reference = reply_span(reply_at(reply_at(row, 8), 1)),
    };
}

struct redis_request *renew_request(const struct lease_queue *leases, int64_t lease_ms,
                                    bool may_restore, int64_t fence)
{
    struct redis_request *request = redis_script(&script_renew);

    store_add_keys(request, leases->queue, KEY_RESERVED);
    redis_add_key(request, leases->last_serial_key);
    store_add_keys(request, leases->queue, KEY_NOTIFY, KEY_CONTROL);
    redis_add_integer(request, lease_ms);
    redis_add_integer(request, may_restore ? 0 : leases->confirmed_serial);
    redis_add_integer(request, fence);
    return request;
}

void renew_add_job(struct redis_request *request, int64_t serial, struct span reserved)
{
    redis_add_integer(request, serial);
    redis_add(request, reserved);
}

struct renewal_report renew_read_report(const redisReply *reply)
{
    return (struct renewal_report){reply_integer(reply_at(reply, 0)), reply_at(reply, 1)};
}

struct redis_request *owned_search_request(const struct lease_queue *leases, struct span cursor)
{
    struct redis_request *request = redis_command("ZSCAN");
    char *pattern = text_format("*\"lease\":\"%s:*", leases->owner);

    store_add_keys(request, leases->queue, KEY_RESERVED);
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
    redis_add_key(request, leases->last_serial_key);
    return request;
}
