/* A cluster's nodes, with a link to each, and which of them has which slot. */
#pragma once

#include "core/redis/topology/slot.h"
#include "core/redis/topology/topology.h"

struct cluster_node {
    struct redis_link *link;
    bool is_listed; /* in the latest map, or in the URL */
    bool has_slots;
};

/* Fill in the first three, zero the rest and call cluster_map_open. */
struct cluster_map {
    const struct seeds *seeds;
    void (*on_new_link)(void *owner, struct redis_link *link);
    void *owner;

    struct cluster_node *nodes; /* the seeds come first */
    size_t count;
    uint16_t owners[SLOT_COUNT];
};

void cluster_map_open(struct cluster_map *map);
void cluster_map_close(struct cluster_map *map);

/* Takes in a reply to CLUSTER SLOTS. The slots that it leaves out go to its `source`. */
void cluster_map_read(struct cluster_map *map, const struct redis_link *source,
                      const redisReply *reply);

/* The index of the node, which is added if it is new. */
uint16_t cluster_map_node(struct cluster_map *map, const struct endpoint *endpoint);

static inline struct redis_link *cluster_map_link(const struct cluster_map *map, struct span key)
{
    return map->nodes[map->owners[slot_of(key)]].link;
}

/* Adds each primary that has slots. */
void cluster_map_list(const struct cluster_map *map, struct redis_shards *shards);
