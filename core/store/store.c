#include "core/store/store.h"

#include <stdlib.h>

struct store *store_new(struct event_base *base, const char *url, const char *prefix,
                        int64_t timeout_ms, struct error *error)
{
    struct redis *redis = redis_new(base, url, timeout_ms, error);
    if (!redis)
        return NULL;

    struct store *store = allocate(1, sizeof *store);
    *store = (struct store){.redis = redis, .prefix = text_copy(prefix)};
    return store;
}

void store_free(struct store *store)
{
    if (!store)
        return;
    redis_free(store->redis);
    free(store->prefix);
    free(store);
}

struct key_space store_key_space(const struct store *store)
{
    return (struct key_space){store->prefix, redis_needs_hash_tags(store->redis),
                              store->adds_braces};
}

struct store_queue *store_queue_new(struct store *store, const char *name)
{
    struct key_space space = store_key_space(store);
    struct store_queue *queue = allocate(1, sizeof *queue);

    queue->store = store;
    queue->name = text_copy(name);
    queue->keys[KEY_READY] = key_of_queue(&space, name, "");
    queue->keys[KEY_NOTIFY] = key_of_queue(&space, name, ":notify");
    queue->keys[KEY_DELAYED] = key_of_queue(&space, name, ":delayed");
    queue->keys[KEY_RESERVED] = key_of_leases(&space, name);
    queue->keys[KEY_CONTROL] = key_beside_queue(&space, name, "control");
    queue->keys[KEY_FAILED] = key_beside_queue(&space, name, "failed");
    queue->keys[KEY_RECORDS] = key_beside_queue(&space, name, "records");
    queue->keys[KEY_FAILED_EXPORT] = key_beside_queue(&space, name, "handover");
    queue->keys[KEY_FLOWS] = key_beside_queue(&space, name, "flows");
    queue->keys[KEY_EXPIRIES] = key_beside_queue(&space, name, "expiries");
    queue->keys[KEY_BATCHES] = key_beside_queue(&space, name, "batches");
    queue->keys[KEY_STEPS] = key_beside_queue(&space, name, "steps");
    queue->keys[KEY_STATS] = key_beside_queue(&space, name, "stats");
    queue->keys[KEY_RENEWALS] = key_beside_queue(&space, name, "renewals");
    queue->keys[KEY_GROUPS] = key_beside_queue(&space, name, "groups");
    queue->keys[KEY_TURNS] = key_beside_queue(&space, name, "groups:turns");
    queue->keys[KEY_TIMERS] = key_beside_queue(&space, name, "groups:timers");
    queue->keys[KEY_SIZES] = key_beside_queue(&space, name, "groups:sizes");
    queue->keys[KEY_HEADS] = key_beside_queue(&space, name, "groups:heads");
    queue->keys[KEY_STARTED] = key_beside_queue(&space, name, "groups:started");
    queue->keys[KEY_RETURNING] = key_beside_queue(&space, name, "groups:returning");
    queue->keys[KEY_ENDED] = key_beside_queue(&space, name, "groups:ended");
    queue->has_two_spellings = queue_has_two_spellings(&space, name);
    if (queue->has_two_spellings && store->choose_spelling)
        store->choose_spelling(queue);
    return queue;
}

void store_queue_free(struct store_queue *queue)
{
    if (!queue)
        return;
    for (size_t i = 0; i < QUEUE_KEY_COUNT; i++)
        free(queue->keys[i]);
    free(queue->name);
    free(queue);
}

int store_check_queue(const struct store_queue *queue, struct error *error)
{
    for (size_t i = 0; i < QUEUE_KEY_COUNT; i++)
        if (queue->keys[i] &&
            !redis_keys_go_together(queue->store->redis, queue->keys[KEY_READY], queue->keys[i]))
            return fail(error, EX_CONFIG,
                        "the keys of queue %s would fall on different shards: name it {%s}, here "
                        "and in every producer",
                        queue->name, queue->name);
    return 0;
}

int store_check_queues(struct store *store, const char *names, struct error *error)
{
    size_t count;
    char **each = queue_names_split(names, &count);
    int status = 0;

    for (size_t i = 0; i < count && status == 0; i++) {
        struct store_queue *queue = store_queue_new(store, each[i]);
        status = store_check_queue(queue, error);
        store_queue_free(queue);
    }
    texts_free(each);
    return status;
}

void store_add_script_keys(struct redis_request *request, const struct store_queue *queue)
{
    for (const enum queue_key *key = request->script->queue_keys; *key != KEY_NONE; key++)
        redis_add_key(request, queue->keys[*key]);
}

struct redis_request *store_script(const struct redis_script *script,
                                   const struct store_queue *queue)
{
    struct redis_request *request = redis_script(script);

    store_add_script_keys(request, queue);
    return request;
}

void store_let_overlap(struct redis_request *request, bool *has_sent_script)
{
    request->may_be_overtaken = true;
    request->needs_source = !*has_sent_script;
    *has_sent_script = true;
}

char *store_key_beside(const struct store_queue *queue, const char *what)
{
    struct key_space space = store_key_space(queue->store);
    return key_beside_queue(&space, queue->name, what);
}

void store_add_own_key(struct redis_request *request, char *key)
{
    redis_add_key(request, key);
    free(key);
}

int store_call_for_integer(struct store *store, struct redis_request *request, int64_t *integer,
                           struct error *error)
{
    redisReply *reply = redis_call(store->redis, request, error);
    if (!reply)
        return -1;
    *integer = reply_integer(reply);
    freeReplyObject(reply);
    return 0;
}

int64_t store_score_ms(const redisReply *score)
{
    const double latest = 1e11; /* the year 5138 */
    double seconds;

    return span_to_real(reply_span(score), &seconds) && seconds >= 0 && seconds < latest
               ? (int64_t)(seconds * 1000)
               : -1;
}
