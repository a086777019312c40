/* What must be asked of every shard. */
#include "core/redis/client.h"
#include "core/redis/redis.h"
#include "core/redis/topology/codis_anchor.h"

enum {
    SCAN_STEP = 2000
};

int redis_find_shards(struct redis *redis, struct redis_shards *shards, struct error *error)
{
    struct topology *topology = redis->topology;

    if (topology->type->find_shards)
        return topology->type->find_shards(topology, shards, error);
    shards_add(shards, endpoint_text(link_endpoint(redis_link_of(redis, ""))).text, "");
    return 0;
}

static int scan_shard(struct redis *redis, const struct redis_shard *shard, const char *pattern,
                      void (*visit)(void *owner, struct span key), void *owner, struct error *error)
{
    redisReply *page = NULL;

    do {
        struct redis_request *request = redis_command("SCAN");
        request->shard_key = shard->key;
        redis_add(request, page ? reply_span(reply_at(page, 0)) : SPAN("0"));
        redis_add(request, SPAN("MATCH"));
        redis_add(request, span_of(pattern));
        redis_add(request, SPAN("COUNT"));
        redis_add_integer(request, SCAN_STEP);
        freeReplyObject(page);

        redis->scan_steps++;
        page = redis_call(redis, request, error);
        if (!page)
            return -1;
        const redisReply *keys = reply_at(page, 1);
        for (size_t i = 0; i < reply_count(keys); i++)
            if (!is_anchor(reply_span(reply_at(keys, i))))
                visit(owner, reply_span(reply_at(keys, i)));
    } while (!span_equals(reply_span(reply_at(page, 0)), SPAN("0")));

    freeReplyObject(page);
    return 0;
}

int64_t redis_scan_steps(const struct redis *redis)
{
    return redis->scan_steps;
}

int redis_scan(struct redis *redis, const char *pattern,
               void (*visit)(void *owner, struct span key), void *owner, struct error *error)
{
    struct redis_shards shards = {0};
    int status = redis_find_shards(redis, &shards, error);

    for (size_t i = 0; status == 0 && i < shards.count; i++)
        status = scan_shard(redis, &shards.items[i], pattern, visit, owner, error);
    redis_shards_free(&shards);
    return status;
}
