#include "core/redis/waiter.h"

#include "core/redis/client.h"

#include <stdlib.h>

enum {
    WAIT_SECONDS = 10,
    RETRY_MS = 500,
    FORBIDDEN_RETRY_MS = 60000,
};

struct redis_waiter {
    struct redis *redis;
    struct redis_link *link; /* made on first use */
    char *key;               /* the first of those that it waits for */
    bool is_armed;
    struct timer *pause; /* after a failure */
    redis_wake_callback *callback;
    void *owner;
    LIST_ENTRY(redis_waiter) next;
};

static void end_pause(void *owner)
{
    struct redis_waiter *waiter = owner;
    waiter->callback(waiter->owner, NO_SPAN);
}

static void on_wait_ended(void *owner, struct redis_result *result)
{
    struct redis_waiter *waiter = owner;
    struct topology *topology = waiter->redis->topology;

    waiter->is_armed = false;
    if (result->outcome == REDIS_ANSWERED) {
        waiter->callback(waiter->owner, reply_span(reply_at(result->reply, 0)));
    } else if (redis_refused_with(result, "NOPERM") || redis_refused_with(result, "ERR ")) {
        timer_start(waiter->pause, FORBIDDEN_RETRY_MS);
    } else {
        timer_start(waiter->pause, RETRY_MS);
        if (topology->type->suspect)
            topology->type->suspect(topology, span_of(waiter->key), result);
    }
}

struct redis_waiter *redis_waiter_new(struct redis *redis, redis_wake_callback *callback,
                                      void *owner)
{
    struct redis_waiter *waiter = allocate(1, sizeof *waiter);

    *waiter = (struct redis_waiter){.redis = redis, .callback = callback, .owner = owner};
    waiter->pause = timer_new(redis->data_settings.base, end_pause, waiter);
    LIST_INSERT_HEAD(&redis->waiters, waiter, next);
    return waiter;
}

void redis_waiter_free(struct redis_waiter *waiter)
{
    if (!waiter)
        return;
    LIST_REMOVE(waiter, next);
    link_free(waiter->link);
    timer_free(waiter->pause);
    free(waiter->key);
    free(waiter);
}

void redis_move_waiters(void *owner)
{
    const struct redis *redis = owner;
    struct redis_waiter *waiter;

    LIST_FOREACH (waiter, &redis->waiters, next) {
        if (!waiter->link)
            continue;
        const struct endpoint *endpoint = link_endpoint(redis_link_of(redis, waiter->key));
        if (!endpoint_equals(link_endpoint(waiter->link), endpoint)) {
            link_move(waiter->link, endpoint);
            timer_start_soon(waiter->pause);
        }
    }
}

void redis_waiter_arm(struct redis_waiter *waiter, const char *const *keys, size_t count)
{
    const struct redis *redis = waiter->redis;

    if (waiter->is_armed || timer_is_running(waiter->pause))
        return;
    const struct redis_link *leader = redis_link_of(redis, *keys);
    if (!leader || redis->topology->cannot_block)
        return;
    if (!waiter->link)
        waiter->link = link_new(&redis->data_settings, link_endpoint(leader));
    link_move(waiter->link, link_endpoint(leader));

    struct redis_request *request = redis_command("BLPOP");
    for (size_t i = 0; i < count; i++)
        redis_add_key(request, keys[i]);
    redis_add_integer(request, WAIT_SECONDS);
    request->blocks_ms = WAIT_SECONDS * INT64_C(1000);
    request->callback = on_wait_ended;
    request->owner = waiter;
    free(waiter->key);
    waiter->key = text_copy(*keys);
    waiter->is_armed = true;
    link_send(waiter->link, request);
}
