#include "core/store/fleet/server_info.h"

#include "base/clock.h"
#include "lua/scripts.h"

#include <ctype.h>
#include <stdlib.h>

/* With those that connecting needs, these two lists make up the ACL rule in docs/redis.md. */
static const char script_commands[] =
    "DEL EXISTS EXPIRE GET HDEL HEXISTS HGET HGETALL HINCRBY HLEN HMGET HMSET HSCAN HSET HSETNX "
    "LINDEX LLEN LPUSH LRANGE LREM LSET LTRIM PERSIST PEXPIRE PEXPIREAT PTTL RPUSH SCAN SET "
    "SETRANGE TIME "
    "ZADD ZCARD ZCOUNT ZRANGE ZRANGEBYSCORE ZREM ZREMRANGEBYRANK ZREMRANGEBYSCORE ZREVRANGE ZSCAN "
    "ZSCORE";

/* Scripts cannot try these. Each does nothing when its second argument is no number. */
static const char *const direct_commands[] = {"EVAL", "EVALSHA", "BLPOP", "WAIT"};

static struct redis_request *command_for(const struct redis_shard *shard, const char *name)
{
    struct redis_request *request = redis_command(name);
    request->shard_key = shard->key;
    return request;
}

redisReply *server_info_read(struct store *store, const struct redis_shard *shard,
                             struct error *error)
{
    return redis_call(store->redis, command_for(shard, "INFO"), error);
}

static int read_memory(struct store *store, const struct redis_shard *shard,
                       struct server_memory *memory, struct error *error)
{
    redisReply *info = server_info_read(store, shard, error);

    if (!info)
        return -1;
    *memory = (struct server_memory){.server = shard->name};
    bool is_known = span_to_count(reply_info_field(info, "used_memory"), &memory->used_bytes) &&
                    span_to_count(reply_info_field(info, "maxmemory"), &memory->max_bytes);
    freeReplyObject(info);
    return is_known ? 0
                    : fail(error, EX_UNAVAILABLE, "the INFO of %s does not give its memory",
                           shard->name);
}

int server_info_walk_memory(struct store *store,
                            void (*visit)(void *owner, const struct server_memory *memory),
                            void *owner, struct error *error)
{
    struct redis_shards shards = {0};
    struct server_memory memory;
    int status = redis_find_shards(store->redis, &shards, error);

    for (size_t i = 0; status == 0 && i < shards.count; i++)
        if ((status = read_memory(store, &shards.items[i], &memory, error)) == 0)
            visit(owner, &memory);
    redis_shards_free(&shards);
    return status;
}

char *server_info_setting(struct store *store, const struct redis_shard *shard, const char *name)
{
    struct redis_request *request = command_for(shard, "CONFIG");
    struct error ignored;

    redis_add(request, SPAN("GET"));
    redis_add(request, span_of(name));
    redisReply *reply = redis_call(store->redis, request, &ignored);
    char *value = reply_at(reply, 1) ? span_copy(reply_span(reply_at(reply, 1))) : NULL;
    freeReplyObject(reply);
    return value;
}

int server_info_clock_skew(struct store *store, const struct redis_shard *shard, int64_t *skew_ms,
                           struct error *error)
{
    int64_t before_ms = unix_ms();
    redisReply *reply = redis_call(store->redis, command_for(shard, "TIME"), error);
    int64_t seconds = 0, microseconds = 0;

    if (!reply)
        return -1;
    span_to_count(reply_span(reply_at(reply, 0)), &seconds);
    span_to_count(reply_span(reply_at(reply, 1)), &microseconds);
    freeReplyObject(reply);

    int64_t server_ms = seconds * 1000 + microseconds / 1000;
    *skew_ms = server_ms - larger(before_ms, smaller(server_ms, unix_ms()));
    return 0;
}

static void add_rule(struct buffer *denied, struct span command)
{
    buffer_add(denied, SPAN(" +"));
    for (size_t i = 0; i < command.size; i++)
        buffer_add_byte(denied, (char)tolower((unsigned char)command.data[i]));
}

static void try_directly(struct store *store, const char *command, const char *key,
                         struct buffer *denied)
{
    struct redis_request *request = redis_command(command);
    struct error error;

    redis_add_key(request, key);
    redis_add(request, SPAN("no-number"));
    redisReply *reply = redis_call(store->redis, request, &error);
    if (reply)
        freeReplyObject(reply);
    else if (strstr(error.message, "permissions to run") ||
             strstr(error.message, "unknown command"))
        add_rule(denied, span_of(command));
}

int server_info_denied_commands(struct store *store, const struct redis_shard *shard,
                                struct buffer *denied, struct error *error)
{
    struct key_space space = store_key_space(store);
    struct span tag = hash_tag_of(span_of(shard->key));
    char *queue = text_format("{%.*s}", SPAN_ARGS(tag.data ? tag : SPAN("queue-ctl")));
    char *scratch_key = key_beside_queue(&space, queue, "doctor");

    for (size_t i = 0; redis_kind(store->redis) != REDIS_PROXY && i < COUNT_OF(direct_commands);
         i++)
        try_directly(store, direct_commands[i], scratch_key, denied);

    struct redis_request *request = redis_script(&script_commands_denied);
    store_add_own_key(request, scratch_key);
    store_add_own_key(request, key_of_queue(&space, queue, ""));
    redis_add_words(request, script_commands);
    free(queue);

    redisReply *reply = redis_call(store->redis, request, error);
    if (!reply)
        return -1;
    for (size_t i = 0; i < reply_count(reply); i++)
        add_rule(denied, reply_span(reply_at(reply, i)));
    freeReplyObject(reply);
    return 0;
}
