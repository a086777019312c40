/* Learns what is behind a proxy, by asking for sample keys which server got them. */
#pragma once

#include "core/redis/topology/topology.h"

/* Starts zeroed. Release with shard_probe_free: once it is done, or together with its link. */
struct shard_probe {
    struct redis_shards shards;  /* those that answered */
    bool ignores_tags;           /* keys with one hash tag went to different shards */
    struct redis_result failure; /* the first; its problem is NULL if there was none */
    bool is_done;

    struct redis_link *link;
    bool is_thorough;
    uint32_t asked;
    uint32_t answered;
    uint32_t last_new_shard;
    char *previous_shard;
    char *problem;
    void (*on_done)(void *owner);
    void *owner;
};

/* One round trip tells whether there are several shards; a thorough probe finds them all. */
void shard_probe_start(struct shard_probe *probe, struct redis_link *link, bool is_thorough,
                       void (*on_done)(void *owner), void *owner);
void shard_probe_free(struct shard_probe *probe);

/* A proxy passes on only what names a key, so the command is sent inside a script. */
struct redis_request *shard_probe_wrap(struct redis_request *command, const char *key);

/* Codis has a map, which shows even a group that has just got its first slot. Runs the loop. */
int codis_find_groups(struct event_base *base, struct redis_link *link, struct redis_shards *shards,
                      struct error *error);
