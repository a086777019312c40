#include "core/redis/redis.h"

#include "base/clock.h"
#include "core/redis/client.h"

#include <stdlib.h>

/* An empty request stands for redis_connect, and needs no more than the discovery's success. */
static void on_discovered(void *owner, struct topology *topology,
                          const struct redis_result *failure)
{
    struct redis *redis = owner;

    redis->topology = topology;
    if (!topology) {
        request_list_fail(&redis->early, failure);
        return;
    }
    for (struct redis_request *request; (request = request_list_take(&redis->early));) {
        if (request->script || request->argument_count > 0)
            sequencer_send(&redis->sequencer, topology, request);
        else
            redis_request_finish(request, (struct redis_result){.outcome = REDIS_ANSWERED});
    }
}

static void set_up_links(struct redis *redis, struct event_base *base, int64_t timeout_ms)
{
    const struct redis_address *address = &redis->address;
    struct seeds *seeds = &redis->seeds;

    redis->data_settings = (struct link_settings){
        .base = base,
        .timeout_ms = timeout_ms,
        .title = "Redis",
        .login = &address->login,
        .database = address->database,
        .tls = address->uses_tls ? redis->tls : NULL,
        .needs_primary = address->service,
    };
    redis->sentinel_settings = (struct link_settings){
        .base = base,
        .timeout_ms = timeout_ms,
        .title = "the sentinel",
        .login = &address->sentinel_login,
        .tls = address->sentinels_use_tls ? redis->tls : NULL,
    };

    seeds->data_settings = &redis->data_settings;
    seeds->on_move = timer_new(base, redis_move_waiters, redis);
    seeds->count = address->endpoint_count;
    seeds->links = allocate(seeds->count, sizeof(struct redis_link *));
    for (size_t i = 0; i < seeds->count; i++)
        seeds->links[i] =
            link_new(address->service ? &redis->sentinel_settings : &redis->data_settings,
                     &address->endpoints[i]);
}

struct redis *redis_new(struct event_base *base, const char *url, int64_t timeout_ms,
                        struct error *error)
{
    struct redis *redis = allocate(1, sizeof *redis);
    struct redis_address *address = &redis->address;

    STAILQ_INIT(&redis->early);
    if (redis_address_parse(url, address, error) < 0)
        goto failed;
    if (address->uses_tls || address->sentinels_use_tls) {
        redis->tls = tls_new(address, error);
        if (!redis->tls)
            goto failed;
    }

    set_up_links(redis, base, timeout_ms);
    if (address->service)
        redis->topology = sentinel_new(&redis->seeds, address->service);
    else
        redis->discovery = discovery_new(&redis->seeds, on_discovered, redis);
    return redis;

failed:
    redis_free(redis);
    return NULL;
}

void redis_free(struct redis *redis)
{
    if (!redis)
        return;
    if (redis->topology)
        redis->topology->type->free(redis->topology);
    sequencer_free(&redis->sequencer);
    discovery_free(redis->discovery);
    request_list_free(&redis->early);
    for (size_t i = 0; i < redis->seeds.count; i++)
        link_free(redis->seeds.links[i]);
    free(redis->seeds.links);
    timer_free(redis->seeds.on_move);
    tls_free(redis->tls);
    redis_address_free(&redis->address);
    free(redis);
}

const char *redis_display(const struct redis *redis)
{
    return redis->address.display;
}

void redis_connect(struct redis *redis, redis_callback *callback, void *owner)
{
    redis_send(redis, redis->topology ? redis_command("PING") : redis_script(NULL), callback,
               owner);
}

enum redis_kind redis_kind(const struct redis *redis)
{
    return redis->topology ? redis->topology->type->kind : REDIS_SINGLE;
}

bool redis_needs_hash_tags(const struct redis *redis)
{
    return redis_kind(redis) == REDIS_CLUSTER;
}

bool redis_keys_go_together(const struct redis *redis, const char *key, const char *other)
{
    const struct topology *topology = redis->topology;

    return !topology || !topology->type->keys_go_together ||
           topology->type->keys_go_together(topology, span_of(key), span_of(other));
}

void redis_send(struct redis *redis, struct redis_request *request, redis_callback *callback,
                void *owner)
{
    request->callback = callback;
    request->owner = owner;
    if (redis->topology) {
        sequencer_send(&redis->sequencer, redis->topology, request);
        return;
    }
    STAILQ_INSERT_TAIL(&redis->early, request, next);
    discovery_start(redis->discovery);
}

struct awaited {
    bool is_done;
    int status;
    redisReply *reply;
    struct error *error;
};

static void keep_result(void *owner, struct redis_result *result)
{
    struct awaited *awaited = owner;

    awaited->is_done = true;
    awaited->status = redis_result_check(result, awaited->error);
    if (awaited->status == 0) {
        awaited->reply = result->reply;
        result->reply = NULL;
    }
}

redisReply *redis_call(struct redis *redis, struct redis_request *request, struct error *error)
{
    struct awaited awaited = {.error = error};

    redis_send(redis, request, keep_result, &awaited);
    loop_run_until(redis->data_settings.base, &awaited.is_done);
    return awaited.reply;
}

struct pipeline {
    redis_result_visitor *visit;
    void *owner;
    size_t unanswered;
    bool is_done;
};

struct pipeline_entry {
    struct pipeline *pipeline;
    size_t index;
};

static void pass_on_result(void *owner, struct redis_result *result)
{
    const struct pipeline_entry *pipeline_entry = owner;
    struct pipeline *pipeline = pipeline_entry->pipeline;

    pipeline->visit(pipeline->owner, pipeline_entry->index, result);
    pipeline->is_done = --pipeline->unanswered == 0;
}

void redis_call_all(struct redis *redis, struct redis_request *const *requests, size_t count,
                    redis_result_visitor *visit, void *owner)
{
    struct pipeline pipeline = {visit, owner, count, .is_done = count == 0};
    struct pipeline_entry *entries = allocate(count, sizeof *entries);

    for (size_t i = 0; i < count; i++) {
        entries[i] = (struct pipeline_entry){&pipeline, i};
        requests[i]->may_be_overtaken = true;
        redis_send(redis, requests[i], pass_on_result, &entries[i]);
    }
    loop_run_until(redis->data_settings.base, &pipeline.is_done);
    free(entries);
}

int redis_connect_and_wait(struct redis *redis, struct error *error)
{
    struct awaited awaited = {.error = error};

    redis_connect(redis, keep_result, &awaited);
    loop_run_until(redis->data_settings.base, &awaited.is_done);
    freeReplyObject(awaited.reply);
    if (awaited.status < 0)
        error->status = EX_UNAVAILABLE;
    return awaited.status;
}

int64_t redis_steady_since_ms(const struct redis *redis, const char *key)
{
    const struct redis_link *link = redis_link_of(redis, key);
    return link ? link_steady_since_ms(link) : NEVER;
}
