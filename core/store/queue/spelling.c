#include "core/store/queue/spelling.h"

#include "lua/scripts.h"

#include <stdlib.h>

static char *spelled_key(const struct store_queue *queue, bool has_braces, const char *suffix)
{
    struct key_space space = store_key_space(queue->store);
    return key_of_spelling(&space, queue->name, has_braces, suffix);
}

static char *served_key(const struct store_queue *queue, bool has_braces)
{
    struct key_space space = store_key_space(queue->store);
    return key_beside_queue(&space, queue->name, has_braces ? "served:braces" : "served:bare");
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
    bool other = !uses_braces(queue);
    struct error ignored;
    int64_t is_other = 0;

    spelling_add_keys(request, .ready = spelled_key(queue, !other, ""),
                      .delayed = spelled_key(queue, !other, ":delayed"),
                      .served = served_key(queue, !other),
                      .other_ready = spelled_key(queue, other, ""),
                      .other_delayed = spelled_key(queue, other, ":delayed"),
                      .other_served = served_key(queue, other));
    store_call_for_integer(queue->store, request, &is_other, &ignored);
    if (is_other) {
        respell(queue, KEY_READY, other, "");
        respell(queue, KEY_NOTIFY, other, ":notify");
        respell(queue, KEY_DELAYED, other, ":delayed");
    }
}

struct redis_request *spelling_merge_request(const struct store_queue *queue, int64_t served_ms)
{
    struct redis_request *request = store_script(&script_spelling_merge, queue);
    bool other = !uses_braces(queue);

    spelling_merge_add_keys(request, .served = served_key(queue, !other),
                            .other_ready = spelled_key(queue, other, ""),
                            .other_notify = spelled_key(queue, other, ":notify"),
                            .other_delayed = spelled_key(queue, other, ":delayed"),
                            .other_served = served_key(queue, other),
                            .bare_reserved = spelled_key(queue, false, ":reserved"),
                            .braced_delayed = spelled_key(queue, true, ":delayed"));
    spelling_merge_add_args(request, .served_ms = served_ms);
    request->may_be_overtaken = true;
    return request;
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
