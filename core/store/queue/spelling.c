#include "core/store/queue/spelling.h"

#include "lua/scripts.h"

#include <stdlib.h>

static void add_own_key(struct redis_request *request, char *key)
{
    redis_add_key(request, key);
    free(key);
}

static char *spelled_key(const struct store_queue *queue, bool has_braces, const char *suffix)
{
    struct key_space space = store_key_space(queue->store);
    return key_of_spelling(&space, queue->name, has_braces, suffix);
}

static void add_served_key(struct redis_request *request, const struct store_queue *queue,
                           bool has_braces)
{
    struct key_space space = store_key_space(queue->store);
    add_own_key(request, key_beside_queue(&space, queue->name,
                                          has_braces ? "served:braces" : "served:bare"));
}

static bool uses_braces(const struct store_queue *queue)
{
    return span_ends_with(span_of(queue->keys[KEY_READY]), SPAN("}"));
}

static void respell(struct store_queue *queue, enum queue_key key, bool has_braces,
                    const char *suffix)
{
    free(queue->keys[key]);
    queue->keys[key] = spelled_key(queue, has_braces, suffix);
}

/* If Redis fails, the caller's own request will say so. */
void spelling_follow_jobs(struct store_queue *queue)
{
    struct redis_request *request = redis_script(&script_spelling);
    const bool spellings[] = {uses_braces(queue), !uses_braces(queue)};
    struct error ignored;
    int64_t is_other = 0;

    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        add_own_key(request, spelled_key(queue, spellings[i], ""));
        add_own_key(request, spelled_key(queue, spellings[i], ":delayed"));
        add_served_key(request, queue, spellings[i]);
    }
    store_call_for_integer(queue->store, request, &is_other, &ignored);
    if (is_other) {
        respell(queue, KEY_READY, spellings[1], "");
        respell(queue, KEY_NOTIFY, spellings[1], ":notify");
        respell(queue, KEY_DELAYED, spellings[1], ":delayed");
    }
}

struct redis_request *spelling_merge_request(const struct store_queue *queue, int64_t served_ms)
{
    struct redis_request *request = redis_script(&script_gather);
    bool other = !uses_braces(queue);

    store_add_keys(request, queue, KEY_READY, KEY_NOTIFY, KEY_DELAYED);
    add_served_key(request, queue, !other);
    add_own_key(request, spelled_key(queue, other, ""));
    add_own_key(request, spelled_key(queue, other, ":notify"));
    add_own_key(request, spelled_key(queue, other, ":delayed"));
    add_served_key(request, queue, other);
    store_add_keys(request, queue, KEY_RESERVED, KEY_CONTROL);
    add_own_key(request, spelled_key(queue, false, ":reserved"));
    add_own_key(request, spelled_key(queue, true, ":delayed"));
    store_add_keys(request, queue, KEY_FLOWS);
    redis_add_integer(request, served_ms);
    request->may_be_overtaken = true;
    return request;
}

bool spelling_has_more(const redisReply *reply)
{
    return reply_integer(reply) != 0;
}

int spelling_merge_all(const struct store_queue *queue, int64_t served_ms, struct error *error)
{
    for (int64_t has_more = queue->has_two_spellings; has_more;)
        if (store_call_for_integer(queue->store, spelling_merge_request(queue, served_ms),
                                   &has_more, error) < 0)
            return -1;
    return 0;
}

char *spelling_other_notify_key(const struct store_queue *queue)
{
    return spelled_key(queue, !uses_braces(queue), ":notify");
}
