#include "core/store/lease/lost_writes.h"

#include "lua/scripts.h"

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
