#include "core/redis/topology/codis_groups.h"

#include "core/redis/topology/slot.h"

enum {
    CODIS_SLOT_COUNT = 1024,
    SAMPLE_COUNT = 16 * CODIS_SLOT_COUNT, /* enough to meet every slot */
};

struct map_query {
    struct redis_shards *shards;
    struct error *error;
    int status;
    bool is_done;
};

/* CRC-32. */
static size_t codis_slot_of(struct span key)
{
    struct span part = slot_hashed_part(key);
    uint32_t crc = UINT32_MAX;

    for (size_t i = 0; i < part.size; i++) {
        crc ^= (unsigned char)part.data[i];
        for (int bit = 0; bit < 8; bit++)
            crc = (crc >> 1) ^ (crc & 1 ? 0xedb88320 : 0);
    }
    return ~crc % CODIS_SLOT_COUNT;
}

static bool has_shard(const struct redis_shards *shards, struct span name)
{
    for (size_t i = 0; i < shards->count; i++)
        if (span_equals(span_of(shards->items[i].name), name))
            return true;
    return false;
}

/* The reply has a row for each slot: its number, then its server's address. */
static void on_map(void *owner, struct redis_result *result)
{
    struct map_query *map_query = owner;

    map_query->is_done = true;
    map_query->status = redis_result_check(result, map_query->error);
    for (uint32_t i = 0; map_query->status == 0 && i < SAMPLE_COUNT; i++) {
        struct sample_key key = slot_sample_key(i, 0);
        const redisReply *row = reply_at(result->reply, codis_slot_of(span_of(key.text)));
        struct span address = reply_span(reply_at(row, 1));

        if (address.size > 0 && !has_shard(map_query->shards, address))
            shards_add(map_query->shards, address.data, key.text);
    }
}

int codis_find_groups(struct event_base *base, struct redis_link *link, struct redis_shards *shards,
                      struct error *error)
{
    struct map_query map_query = {.shards = shards, .error = error};
    struct redis_request *request = redis_command("SLOTSMAPPING");

    request->callback = on_map;
    request->owner = &map_query;
    link_send(link, request);
    loop_run_until(base, &map_query.is_done);
    return map_query.status;
}
