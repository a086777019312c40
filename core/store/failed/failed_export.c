#include "core/store/failed/failed_export.h"

#include "lua/scripts.h"

#include <sys/resource.h>

enum {
    /* A payload is copied about this often on its way from Redis to PHP. */
    PAYLOAD_COPIES = 8
};

/* A larger record stays where it is, or it would end one worker after another. */
static int64_t max_payload_bytes(void)
{
    struct rlimit limit;

    getrlimit(RLIMIT_AS, &limit);
    return (int64_t)(limit.rlim_cur / PAYLOAD_COPIES);
}

struct redis_request *failed_export_request(const struct store_queue *queue,
                                            struct span exported_id, int64_t offset,
                                            int64_t claim_ms)
{
    struct redis_request *request = store_script(&script_failed_export, queue);

    failed_export_add_args(request, .exported_id = exported_id, .offset = offset,
                           .claim_ms = claim_ms, .max_bytes = max_payload_bytes());
    return request;
}

struct failed_export_step failed_export_read(const redisReply *reply)
{
    return (struct failed_export_step){
        .is_at_end = reply_count(reply) == 0,
        .offset = reply_integer(reply_at(reply, 0)),
        .id = reply_span(reply_at(reply, 1)),
        .claim_count = reply_integer(reply_at(reply, 2)),
        .summary = reply_span(reply_at(reply, 3)),
        .payload = reply_span(reply_at(reply, 4)),
    };
}
