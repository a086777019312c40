#include "core/redis/topology/cluster_map.h"

#include "base/clock.h"

#include <stdlib.h>

enum {
    FIRST_NODE = 2 /* a row of CLUSTER SLOTS has two slots, the primary, and its replicas */
};

static uint16_t add_node(struct cluster_map *map, struct redis_link *link)
{
    map->nodes = reallocate(map->nodes, map->count + 1, sizeof *map->nodes);
    map->nodes[map->count] = (struct cluster_node){link, .is_listed = true};
    map->on_new_link(map->owner, link);
    return (uint16_t)map->count++;
}

void cluster_map_open(struct cluster_map *map)
{
    for (size_t i = 0; i < map->seeds->count; i++)
        add_node(map, map->seeds->links[i]);
}

void cluster_map_close(struct cluster_map *map)
{
    for (size_t i = map->seeds->count; i < map->count; i++)
        link_free(map->nodes[i].link);
    free(map->nodes);
}

/* A node that has left gives up its place, so that changing addresses do not pile up. */
uint16_t cluster_map_node(struct cluster_map *map, const struct endpoint *endpoint)
{
    size_t index = 0;

    while (index < map->count && !endpoint_equals(link_endpoint(map->nodes[index].link), endpoint))
        index++;
    for (size_t i = 0; index == map->count && i < map->count; i++)
        if (!map->nodes[i].is_listed && !link_is_active(map->nodes[i].link))
            index = i;
    if (index == map->count)
        return add_node(map, link_new(map->seeds->data_settings, endpoint));
    link_move(map->nodes[index].link, endpoint);
    map->nodes[index].is_listed = true;
    return (uint16_t)index;
}

/* A node that does not know its own address gives none: it is the node that sent the map. */
static bool read_node(const redisReply *node, const struct endpoint *source,
                      struct endpoint *endpoint)
{
    struct span host = reply_span(reply_at(node, 0));

    if (host.size == 0 && source->port == 0) {
        *endpoint = *source;
        return true;
    }
    return endpoint_make(host.size > 0 ? host : span_of(source->host),
                         reply_integer(reply_at(node, 1)), endpoint);
}

static void read_row(struct cluster_map *map, const struct endpoint *source, const redisReply *row)
{
    int64_t last = smaller(reply_integer(reply_at(row, 1)), SLOT_COUNT - 1);
    struct endpoint endpoint;

    for (size_t i = FIRST_NODE; i < reply_count(row); i++) {
        if (!read_node(reply_at(row, i), source, &endpoint))
            continue;
        uint16_t index = cluster_map_node(map, &endpoint);
        if (i > FIRST_NODE)
            continue;
        map->nodes[index].has_slots = true;
        for (int64_t slot = larger(0, reply_integer(reply_at(row, 0))); slot <= last; slot++)
            map->owners[slot] = index;
    }
}

void cluster_map_read(struct cluster_map *map, const struct redis_link *source,
                      const redisReply *reply)
{
    struct endpoint asked = *link_endpoint(source);

    for (size_t i = 0; i < map->count; i++) {
        map->nodes[i].is_listed = i < map->seeds->count;
        map->nodes[i].has_slots = false;
    }
    uint16_t fallback = cluster_map_node(map, &asked);
    for (size_t slot = 0; slot < SLOT_COUNT; slot++)
        map->owners[slot] = fallback;
    for (size_t i = 0; i < reply_count(reply); i++)
        read_row(map, &asked, reply_at(reply, i));
}

void cluster_map_list(const struct cluster_map *map, struct redis_shards *shards)
{
    bool *is_added = allocate(map->count, sizeof *is_added);
    size_t missing = 0;

    for (size_t i = 0; i < map->count; i++)
        missing += map->nodes[i].has_slots;

    for (uint32_t number = 0; missing > 0 && number < SAMPLES_FOR_EVERY_SLOT; number++) {
        struct sample_key key = slot_sample_key(number, 0);
        uint16_t index = map->owners[slot_of(span_of(key.text))];
        if (is_added[index] || !map->nodes[index].has_slots)
            continue;
        shards_add(shards, endpoint_text(link_endpoint(map->nodes[index].link)).text, key.text);
        is_added[index] = true;
        missing--;
    }
    free(is_added);
}
