#include "core/store/handover.h"

#include "lua/scripts.h"

struct redis_request *handover_request(const struct store_queue *queue, struct span handed_id,
                                       int64_t offset, int64_t claim_ms)
{
    struct redis_request *request = redis_script(&script_handover);

    store_add_keys(request, queue, KEY_FAILED, KEY_RECORDS, KEY_HANDOVER);
    redis_add(request, handed_id);
    redis_add_integer(request, offset);
    redis_add_integer(request, claim_ms);
    return request;
}

struct handover_step handover_read(const redisReply *reply)
{
    return (struct handover_step){
        .is_at_end = reply_count(reply) == 0,
        .offset = reply_integer(reply_at(reply, 0)),
        .id = reply_span(reply_at(reply, 1)),
        .claim_count = reply_integer(reply_at(reply, 2)),
        .summary = reply_span(reply_at(reply, 3)),
        .payload = reply_span(reply_at(reply, 4)),
    };
}
