#include "core/store/lease/settle.h"

#include "core/store/queue/jobs/job_keys.h"
#include "lua/scripts.h"

static const char *const action_names[] = {
    [SETTLE_DONE] = ACTION_DONE, [SETTLE_RETRY] = ACTION_RETRY, [SETTLE_RETURN] = ACTION_RETURN,
    [SETTLE_FAIL] = ACTION_FAIL, [SETTLE_AMEND] = ACTION_AMEND,
};

/* ZREM is atomic like a script, but Lua would copy and hash every payload first. */
struct redis_request *acknowledge_request(const struct lease_queue *leases)
{
    struct redis_request *request;

    if (leases->has_groups) {
        request = store_script(&script_acknowledge, leases->queue);
        store_let_overlap(request, &leases->queue->has_sent_acknowledge);
    } else {
        request = redis_command("ZREM");
        redis_add_key(request, leases->queue->keys[KEY_RESERVED]);
    }
    return request;
}

struct redis_request *far_lease_end_request(const struct lease_queue *leases, bool acknowledges)
{
    struct redis_request *request = store_script(&script_far_lease_end, leases->queue);

    far_lease_end_add_args(request, .owner = span_of(leases->owner), .acknowledges = acknowledges);
    return request;
}

void far_lease_end_add_job(struct redis_request *request, int64_t serial)
{
    far_lease_end_add_repeated(request, .serial = serial);
}

struct redis_request *complete_request(const struct lease_queue *leases)
{
    struct redis_request *request = store_script(&script_complete, leases->queue);

    complete_add_args(request, .confirmed_serial = leases->confirmed_serial);
    store_let_overlap(request, &leases->queue->has_sent_complete);
    return request;
}

void complete_add_job(struct redis_request *request, struct span reserved, struct span id,
                      struct span flow, struct span result)
{
    complete_add_repeated(request, .reserved = reserved, .id = id, .flow = flow, .result = result);
}

struct redis_request *settle_request(const struct lease_queue *leases,
                                     const struct settlement *settlements, size_t count)
{
    struct redis_request *request = store_script(&script_settle, leases->queue);

    for (size_t i = 0; i < count; i++)
        job_keys_add_attempts(request, leases->queue, settlements[i].id);

    settle_add_args(request, .confirmed_serial = leases->confirmed_serial);
    for (const struct settlement *each = settlements; each < settlements + count; each++)
        settle_add_repeated(
            request, .action = span_of(action_names[each->action]), .reserved = each->reserved,
            .payload = each->payload, .lease = each->delay_ms > 0 ? each->lease : NO_SPAN,
            .delay_ms = each->delay_ms, .id = each->id, .attempts = each->attempts,
            .summary = each->summary, .brief_summary = each->brief_summary,
            .max_exceptions = each->max_exceptions, .flow = each->flow, .result = each->result,
            .next_payload = each->next, .predecessor = each->predecessor, .holds = each->holds,
            .refund_lease_ms = each->refund_lease_ms);
    return request;
}
