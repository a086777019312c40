#include "core/store/lease/settle.h"

#include "lua/scripts.h"

#include <stdlib.h>

static const char *const action_names[] = {
    [SETTLE_DONE] = "done", [SETTLE_RETRY] = "retry", [SETTLE_RETURN] = "return",
    [SETTLE_FAIL] = "fail", [SETTLE_AMEND] = "amend",
};

/* One atomic command like a script, but Lua would copy and hash every payload first. */
struct redis_request *acknowledge_request(const struct lease_queue *leases)
{
    struct redis_request *request = redis_command("ZREM");
    store_add_keys(request, leases->queue, KEY_RESERVED);
    return request;
}

void acknowledge_add_job(struct redis_request *request, struct span reserved)
{
    redis_add(request, reserved);
}

struct redis_request *history_delete_request(void)
{
    return redis_command("DEL");
}

void history_add_key(struct redis_request *request, const struct lease_queue *leases,
                     struct span id)
{
    struct buffer key = {0};

    buffer_add(&key, span_of(leases->history_key_stem));
    buffer_add(&key, id);
    redis_add_key(request, buffer_text(&key));
    buffer_free(&key);
}

void hold_add_steps_key(struct redis_request *request, const struct lease_queue *leases)
{
    struct key_space space = store_key_space(leases->queue->store);
    char *key = key_beside_queue(&space, leases->queue->name, "steps");

    redis_add_key(request, key);
    free(key);
}

struct redis_request *settle_request(const struct lease_queue *leases,
                                     const struct settlement *settlements, size_t count)
{
    struct redis_request *request = redis_script(&script_settle);

    store_add_keys(request, leases->queue, KEY_READY, KEY_NOTIFY, KEY_DELAYED, KEY_RESERVED);
    redis_add_key(request, leases->last_serial_key);
    store_add_keys(request, leases->queue, KEY_FAILED, KEY_RECORDS, FLOW_KEYS);
    hold_add_steps_key(request, leases);
    for (size_t i = 0; i < count; i++)
        history_add_key(request, leases, settlements[i].id);

    redis_add_integer(request, leases->confirmed_serial);
    for (const struct settlement *each = settlements; each < settlements + count; each++) {
        redis_add(request, span_of(action_names[each->action]));
        redis_add(request, each->reserved);
        redis_add(request, each->payload);
        redis_add(request, each->delay_ms > 0 ? each->lease : NO_SPAN);
        redis_add_integer(request, each->delay_ms);
        redis_add(request, each->id);
        redis_add(request, each->attempts);
        redis_add(request, each->summary);
        redis_add(request, each->brief_summary);
        redis_add_integer(request, each->max_exceptions);
        redis_add(request, each->flow);
        redis_add(request, each->result);
        redis_add(request, each->next);
        redis_add(request, each->predecessor);
    }
    return request;
}
