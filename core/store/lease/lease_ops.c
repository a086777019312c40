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

void hold_init(struct hold *hold, struct store *store, const char *queue, const char *holder)
{
    struct key_space space = store_key_space(store);
    char *last_serial = text_format("holder:%s", holder);

    *hold = (struct hold){
        .queue = store_queue_new(store, queue),
        .holder = holder,
        .last_serial_key = key_beside_queue(&space, queue, last_serial),
        .history_key_stem = key_beside_queue(&space, queue, "history:"),
    };
    free(last_serial);
}

void hold_free(struct hold *hold)
{
    store_queue_free(hold->queue);
    free(hold->last_serial_key);
    free(hold->history_key_stem);
}

static void add_reclaim_terms(struct redis_request *request, const struct reclaim_terms *terms)
{
    char *text = terms->before_ms
                     ? text_format("%" PRId64 " %" PRId64, terms->before_ms, terms->max_lease_ms)
                     : NULL;

    redis_add(request, span_of(text));
    free(text);
}

void hold_reserve(const struct reserve_call *call, redis_callback *callback, void *owner)
{
    struct redis_request *request = redis_script(&script_reserve);
    const struct reserve_wish *end = call->wishes + call->wish_count;

    for (const struct reserve_wish *wish = call->wishes; wish < end; wish++) {
        store_add_keys(request, wish->hold->queue, KEY_READY, KEY_NOTIFY, KEY_DELAYED, KEY_RESERVED,
                       KEY_CONTROL);
        redis_add_key(request, wish->hold->last_serial_key);
    }
    redis_add(request, span_of(call->wishes->hold->holder));
    redis_add_integer(request, call->number);
    redis_add_integer(request, (int64_t)call->wanted);
    redis_add_integer(request, call->lease_ms);
    redis_add_integer(request, call->horizon_ms);
    redis_add(request, span_of(guess_names[call->guess]));
    for (const struct reserve_wish *wish = call->wishes; wish < end; wish++) {
        redis_add_integer(request, (int64_t)wish->quota);
        redis_add_integer(request, wish->hold->confirmed_serial);
        redis_add(request, span_of(wish->was_woken ? "w" : wish->should_tend ? "t" : ""));
        add_reclaim_terms(request, &wish->reclaim);
        redis_add_integer(request, wish->expected_ms);
    }
    request->may_be_overtaken = true; /* the witness bars a call that comes after a later one */
    redis_send(call->wishes->hold->queue->store->redis, request, callback, owner);
}

struct reserve_report hold_read_report(const redisReply *reply, size_t index, size_t count)
{
    bool is_backlog = reply_span(reply_at(reply, 0)).data;
    const redisReply *row = is_backlog ? NULL : reply_at(reply, index + 1);

    if (is_backlog && index == count - 1)
        return (struct reserve_report){
            .state = QUEUE_OPEN,
            .waiting = NOT_COUNTED,
            .due_in_ms = NOT_TENDED,
            .expiry_in_ms = NOT_TENDED,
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

struct redis_request *hold_renewal(const struct hold *hold, int64_t lease_ms, bool may_restore,
                                   int64_t fence)
{
    struct redis_request *request = redis_script(&script_renew);

    store_add_keys(request, hold->queue, KEY_RESERVED);
    redis_add_key(request, hold->last_serial_key);
    store_add_keys(request, hold->queue, KEY_NOTIFY, KEY_CONTROL);
    redis_add_integer(request, lease_ms);
    redis_add_integer(request, may_restore ? 0 : hold->confirmed_serial);
    redis_add_integer(request, fence);
    return request;
}

void hold_add_renewed(struct redis_request *request, int64_t serial, struct span reserved)
{
    redis_add_integer(request, serial);
    redis_add(request, reserved);
}

struct renewal_report hold_read_renewal(const redisReply *reply)
{
    return (struct renewal_report){reply_integer(reply_at(reply, 0)), reply_at(reply, 1)};
}

struct redis_request *hold_search(const struct hold *hold, struct span cursor)
{
    struct redis_request *request = redis_command("ZSCAN");
    char *pattern = text_format("*\"lease\":\"%s:*", hold->holder);

    store_add_keys(request, hold->queue, KEY_RESERVED);
    redis_add(request, cursor);
    redis_add(request, SPAN("MATCH"));
    redis_add(request, span_of(pattern));
    redis_add(request, SPAN("COUNT"));
    redis_add_integer(request, SEARCH_STEP);
    free(pattern);
    return request;
}

struct search_page hold_read_search(const redisReply *reply)
{
    struct span cursor = reply_span(reply_at(reply, 0));
    const redisReply *found = reply_at(reply, 1);

    return (struct search_page){
        .cursor = span_equals(cursor, SPAN("0")) ? NO_SPAN : cursor,
        .count = reply_count(found) / 2,
        .found = found,
    };
}

redisReply *hold_search_item(const struct search_page *page, size_t index)
{
    return reply_at(page->found, 2 * index);
}

struct redis_request *hold_farewell(const struct hold *hold)
{
    struct redis_request *request = redis_command("DEL");
    redis_add_key(request, hold->last_serial_key);
    return request;
}
