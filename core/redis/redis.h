/* A client of one Redis deployment. Callers name keys; which server has them is kept in here. */
#pragma once

#include "core/loop/loop.h"
#include "core/redis/connection/request.h"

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

/* For advice to people. What programs do must depend only on the questions that follow it. */
enum redis_kind {
    REDIS_SINGLE,
    REDIS_SENTINEL,
    REDIS_CLUSTER,
    REDIS_PROXY,
};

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

/* The primaries that hold keys. A zeroed list is empty; release with redis_shards_free. */
struct redis_shards {
    struct redis_shard {
        char *name;
        char *key; /* as a request's shard_key, it leads there */
    } * items;
    size_t count;
};

/* May run the loop. Free the list even if it fails. */
int redis_find_shards(struct redis *redis, struct redis_shards *shards, struct error *error);
void redis_shards_free(struct redis_shards *shards);

/* Runs the loop while it visits every key that matches, some maybe twice. */
int redis_scan(struct redis *redis, const char *pattern,
               void (*visit)(void *owner, struct span key), void *owner, struct error *error);

/* What the scans so far have cost Redis, in steps of a millisecond or two. */
int64_t redis_scan_steps(const struct redis *redis);

/* The monotonic time since which the server of `key` has answered without a break, or NEVER. */
int64_t redis_steady_since_ms(const struct redis *redis, const char *key);

/* Waits for an item in any of some lists, on a connection of its own. Only an optimisation. */
struct redis_waiter;

/* `key` is the list that an item was taken from; absent if the wait ended without one. */
typedef void redis_wake_callback(void *owner, struct span key);

/* Release with redis_waiter_free, before the client. */
struct redis_waiter *redis_waiter_new(struct redis *redis, redis_wake_callback *callback,
                                      void *owner);
void redis_waiter_free(struct redis_waiter *waiter);

/* Does nothing if it is waiting already, or cannot wait now. The keys must go together. */
void redis_waiter_arm(struct redis_waiter *waiter, const char *const *keys, size_t count);
