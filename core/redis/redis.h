/* A client of one Redis deployment. Callers name keys; which server has them is kept in here. */
#pragma once

#include "core/loop/loop.h"
#include "core/redis/connection/request.h"
#include "core/redis/topology/shard_list.h"
#include "core/redis/waiter.h"

struct redis;

/* Connects on first use. Returns NULL if the URL is bad. */
struct redis *redis_new(struct event_base *base, const char *url, int64_t timeout_ms,
                        struct error *error);

/* Drops unanswered requests without calling back. Not to be called from a callback. */
void redis_free(struct redis *redis);

/* The URL without its password. */
const char *redis_display(const struct redis *redis);

/* Learns what kind of deployment this is. It must succeed once before anything below is used. */
void redis_connect(struct redis *redis, redis_callback *callback, void *owner);
int redis_connect_and_wait(struct redis *redis, struct error *error);

enum redis_kind redis_kind(const struct redis *redis);

/* Whether a queue's keys are to be given a hash tag, as every producer does on a cluster. */
bool redis_needs_hash_tags(const struct redis *redis);

/* Whether one request may name both keys. */
bool redis_keys_go_together(const struct redis *redis, const char *key, const char *other);

/* Takes over the request. The callback, if any, runs once and never inside this call. */
void redis_send(struct redis *redis, struct redis_request *request, redis_callback *callback,
                void *owner);

/* Runs the loop until the reply is there. Release it with freeReplyObject. NULL on failure. */
redisReply *redis_call(struct redis *redis, struct redis_request *request, struct error *error);

/* Sends them all at once, and runs the loop until each has had its visit, in any order. */
typedef void redis_result_visitor(void *owner, size_t index, struct redis_result *result);
void redis_call_all(struct redis *redis, struct redis_request *const *requests, size_t count,
                    redis_result_visitor *visit, void *owner);

/* May run the loop. Free the list even if it fails. */
int redis_find_shards(struct redis *redis, struct redis_shards *shards, struct error *error);

/* Runs the loop while it visits every key that matches, some maybe twice. */
int redis_scan(struct redis *redis, const char *pattern,
               void (*visit)(void *owner, struct span key), void *owner, struct error *error);

/* What the scans so far have cost Redis, in steps of a millisecond or two. */
int64_t redis_scan_steps(const struct redis *redis);

/* The monotonic time since which the server of `key` has answered without a break, or NEVER. */
int64_t redis_steady_since_ms(const struct redis *redis, const char *key);
