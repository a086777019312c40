#include "core/redis/topology/codis_anchor.h"

#include "core/redis/topology/slot.h"
#include "proto/keys.h"

#include <stdlib.h>

#define STEM "queue-work:anchor:"

enum {
    LIFE_SECONDS = 30 * 24 * 3600 /* then the next call makes it anew */
};

/* PERSIST comes first because a full Redis allows it, and then all that follows. */
static const char creation[] = "if KEYS[1] == KEYS[2] or redis.call('EXISTS', KEYS[1]) == 1 then "
                               "redis.call('PERSIST', KEYS[2]) "
                               "redis.call('SET', KEYS[2], '', 'EX', ARGV[1]) end";

static char *anchor_of(struct span key)
{
    return text_format(STEM "{%.*s}", SPAN_ARGS(slot_hashed_part(key)));
}

void anchors_add(struct redis_request *request)
{
    struct span key = NO_SPAN;
    bool has_untagged_key = false;

    for (size_t i = 0; i < request->key_count; i++) {
        key = redis_request_key(request, i, key);
        has_untagged_key |= !hash_tag_of(key).data;

        char *anchor = anchor_of(key);
        if (request->anchor_count == 0 ||
            !span_find(buffer_span(&request->anchors), span_of(anchor)))
            redis_add_anchor(request, anchor);
        free(anchor);
    }
    redis_add_integer(request, has_untagged_key);
    redis_add_integer(request, (int64_t)request->anchor_count);
}

static void create(struct redis_link *link, struct span key, bool only_beside_key)
{
    struct redis_request *request = redis_command("EVAL");
    char *anchor = anchor_of(key);

    redis_add(request, span_of(creation));
    redis_add_integer(request, 2);
    redis_add(request, only_beside_key ? key : span_of(anchor));
    redis_add(request, span_of(anchor));
    redis_add_integer(request, LIFE_SECONDS);
    link_send(link, request);
    free(anchor);
}

/* The slot may be moving already, and then only a key that exists leads to the old server. */
void anchors_create(struct redis_link *link, const struct redis_request *request)
{
    struct span key = NO_SPAN;

    for (size_t i = 0; i < request->key_count; i++)
        create(link, key = redis_request_key(request, i, key), true);
    for (size_t i = 0; i < request->key_count; i++)
        create(link, key = redis_request_key(request, i, key), false);
}

bool is_anchor(struct span key)
{
    return span_starts_with(key, SPAN(STEM));
}
