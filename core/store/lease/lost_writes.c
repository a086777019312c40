#include "core/store/lease/lost_writes.h"

#include "core/store/lease/settle.h"
#include "lua/scripts.h"

struct redis_request *restore_request(const struct lease_queue *leases, int64_t lease_ms)
{
    struct redis_request *request = redis_script(&script_rewind);

    store_add_keys(request, leases->queue, KEY_READY, KEY_NOTIFY, KEY_DELAYED, KEY_RESERVED);
    redis_add_key(request, leases->last_serial_key);
    hold_add_steps_key(request, leases);
    redis_add_integer(request, lease_ms);
    return request;
}

void restore_add_job(struct redis_request *request, int64_t serial, struct span reserved,
                     struct span original, struct span step_id, struct span superseded)
{
    redis_add_integer(request, serial);
    redis_add(request, reserved);
    redis_add(request, original);
    redis_add(request, step_id);
    redis_add(request, superseded);
}

struct redis_request *unrenewed_search_request(const struct lease_queue *leases, int64_t within_ms)
{
    struct redis_request *request = redis_script(&script_neglected);

    store_add_keys(request, leases->queue, KEY_RESERVED);
    redis_add_key(request, leases->last_serial_key);
    redis_add(request, span_of(leases->owner));
    redis_add_integer(request, leases->confirmed_serial);
    redis_add_integer(request, within_ms);
    return request;
}
