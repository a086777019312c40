#include "core/redis/topology/shard_list.h"

#include <stdlib.h>

bool shards_add(struct redis_shards *shards, const char *name, const char *key)
{
    for (size_t i = 0; i < shards->count; i++)
        if (strcmp(shards->items[i].name, name) == 0)
            return false;
    shards->items = reallocate(shards->items, shards->count + 1, sizeof *shards->items);
    shards->items[shards->count++] = (struct redis_shard){text_copy(name), text_copy(key)};
    return true;
}

void redis_shards_free(struct redis_shards *shards)
{
    for (size_t i = 0; i < shards->count; i++) {
        free(shards->items[i].name);
        free(shards->items[i].key);
    }
    free(shards->items);
    *shards = (struct redis_shards){0};
}
