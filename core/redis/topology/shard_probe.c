#include "core/redis/topology/shard_probe.h"

#include "core/redis/topology/slot.h"

#include <stdlib.h>

/* Samples come in pairs that share a tag. A round misses an even shard once in 30,000 times. */
enum {
    ROUND_SIZE = 2 * 16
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

static void note_shard(struct shard_probe *probe, const char *name)
{
    for (size_t i = 0; i < probe->shards.count; i++)
        if (strcmp(probe->shards.items[i].name, name) == 0)
            return;
    shards_add(&probe->shards, name, sample(probe->answered).text);
    probe->last_new_shard = probe->answered;
}

static void note_answer(struct shard_probe *probe, const struct redis_result *result)
{
    char *name = NULL;

    if (result->outcome == REDIS_ANSWERED) {
        name = text_format("port %.*s, run id %.*s",
                           SPAN_ARGS(reply_info_field(result->reply, "tcp_port")),
                           SPAN_ARGS(span_head(reply_info_field(result->reply, "run_id"), 12)));
        note_shard(probe, name);
    } else if (!probe->has_failures) {
        probe->has_failures = true;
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
    if (probe->is_thorough && !probe->has_failures &&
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
