#include "core/redis/topology/shard_probe.h"

#include "core/redis/topology/slot.h"

#include <stdlib.h>

enum {
    /* Samples come in pairs that share a tag. A round misses an even shard once in 30,000 times. */
    ROUND_SIZE = 2 * 16,
    CODIS_SLOT_COUNT = 1024,
    CODIS_SAMPLE_COUNT = 16 * CODIS_SLOT_COUNT, /* enough to meet every slot */
};

struct redis_request *shard_probe_wrap(struct redis_request *command, const char *key)
{
    struct redis_request *request = redis_command("EVAL");

    redis_add(request, SPAN("return redis.call(unpack(ARGV))"));
    redis_add_integer(request, 1);
    redis_add_key(request, key);
    buffer_add(&request->arguments, buffer_span(&command->arguments));
    request->argument_count += command->argument_count;
    request->callback = command->callback;
    request->owner = command->owner;
    redis_request_free(command);
    return request;
}

static struct sample_key sample(uint32_t index)
{
    return slot_sample_key(index / 2, index % 2);
}

static void note_answer(struct shard_probe *probe, const struct redis_result *result)
{
    char *name = NULL;

    if (result->outcome == REDIS_ANSWERED) {
        name = text_format("port %.*s, run id %.*s",
                           SPAN_ARGS(reply_info_field(result->reply, "tcp_port")),
                           SPAN_ARGS(span_head(reply_info_field(result->reply, "run_id"), 12)));
        if (shards_add(&probe->shards, name, sample(probe->answered).text))
            probe->last_new_shard = probe->answered;
    } else if (!probe->problem) {
        probe->failure = *result;
        probe->failure.reply = NULL;
        probe->failure.problem = probe->problem = text_copy(result->problem);
    }
    if (probe->answered++ % 2 && name && probe->previous_shard)
        probe->ignores_tags |= strcmp(name, probe->previous_shard) != 0;
    free(probe->previous_shard);
    probe->previous_shard = name;
}

static void ask_round(struct shard_probe *probe);

static void on_answer(void *owner, struct redis_result *result)
{
    struct shard_probe *probe = owner;

    note_answer(probe, result);
    if (probe->answered < probe->asked)
        return;
    if (probe->is_thorough && !probe->problem &&
        probe->answered - probe->last_new_shard < ROUND_SIZE * probe->shards.count) {
        ask_round(probe);
        return;
    }
    probe->is_done = true;
    if (probe->on_done)
        probe->on_done(probe->owner);
}

static void ask_round(struct shard_probe *probe)
{
    for (int i = 0; i < ROUND_SIZE; i++) {
        struct redis_request *request = redis_command("INFO");
        redis_add(request, SPAN("server"));
        request->callback = on_answer;
        request->owner = probe;
        link_send(probe->link, shard_probe_wrap(request, sample(probe->asked++).text));
    }
}

void shard_probe_start(struct shard_probe *probe, struct redis_link *link, bool is_thorough,
                       void (*on_done)(void *owner), void *owner)
{
    shard_probe_free(probe);
    *probe = (struct shard_probe){
        .link = link, .is_thorough = is_thorough, .on_done = on_done, .owner = owner};
    ask_round(probe);
}

void shard_probe_free(struct shard_probe *probe)
{
    redis_shards_free(&probe->shards);
    free(probe->previous_shard);
    free(probe->problem);
}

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

/* The reply has a row for each slot: its number, then its server's address. */
static void on_map(void *owner, struct redis_result *result)
{
    struct map_query *map_query = owner;

    map_query->is_done = true;
    map_query->status = redis_result_check(result, map_query->error);
    for (uint32_t i = 0; map_query->status == 0 && i < CODIS_SAMPLE_COUNT; i++) {
        struct sample_key key = slot_sample_key(i, 0);
        const redisReply *row = reply_at(result->reply, codis_slot_of(span_of(key.text)));
        struct span address = reply_span(reply_at(row, 1));

        if (address.size > 0)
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
