/* What may be known of a deployment outside this folder: its kind, and its primaries. */
#pragma once

#include "base/memory.h"
#include "base/span.h"

/* For advice to people. What programs do must depend on the questions in redis.h. */
enum redis_kind {
    REDIS_SINGLE,
    REDIS_SENTINEL,
    REDIS_CLUSTER,
    REDIS_PROXY,
};

/* The primaries that hold keys. A zeroed list is empty; release with redis_shards_free. */
struct redis_shards {
    struct redis_shard {
        char *name;
        char *key; /* as a request's shard_key, it leads there */
    } * items;
    size_t count;
};

/* Returns false, and adds nothing, if a shard of that name is listed. */
bool shards_add(struct redis_shards *shards, const char *name, const char *key);
void redis_shards_free(struct redis_shards *shards);
