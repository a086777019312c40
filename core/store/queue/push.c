#include "core/store/queue/push.h"

#include "base/clock.h"
#include "base/identity.h"
#include "lua/scripts.h"
#include "proto/payload.h"

#include <stdlib.h>

enum {
    MAX_JOBS = 1000,
    ENOUGH_BYTES = 256 << 10,
    /* What envelope_add_payload adds to the envelope's members and the data. */
    FRAME_BYTES = 2 * UUID_LENGTH + 60,
    TIMING_BYTES = 64, /* and what it adds for a struct job_timing */
    STALE_MS = 50,     /* jobs that have waited this long to be sent get new times */
    IDS_PER_REFILL = 64,
    NUMBER_BYTES = 6, /* as lua/lib/batch_marks.lua reads them */
};

/* A payload up to the end of its data, as a place in the request's arguments. */
struct front {
    size_t offset;
    size_t size;
};

struct push_batch {
    struct redis *redis;
    struct redis_request *request;
    int64_t created_ms;
    struct job_timing timing;
    size_t preamble_size; /* of the arguments before the first payload */
    struct buffer fronts; /* a struct front for each job */
    struct buffer ids;
    bool is_unique;
    size_t duplicate_count;
    bool is_numbered;
    int64_t next_number;
    struct buffer payload;
    unsigned char random[IDS_PER_REFILL][UUID_RANDOM_BYTES];
    push_callback *callback;
    void *owner;
};

static void add_when(struct redis_request *request, const struct job_options *options)
{
    struct buffer when = {0};

    if (options->delay_ms > 0)
        buffer_add_byte(&when, '+');
    if (options->delay_ms > 0 || options->at_ms >= 0)
        buffer_add_integer(&when, larger(options->delay_ms, options->at_ms));
    redis_add(request, buffer_span(&when));
    buffer_free(&when);
}

/* `claim` may be NULL. */
static struct push_batch *begin_batch(const struct store_queue *queue,
                                      const struct job_options *options,
                                      const struct push_claim *claim)
{
    struct push_batch *batch = allocate(1, sizeof *batch);

    batch->redis = queue->store->redis;
    batch->created_ms = unix_ms();
    batch->is_unique = options->is_unique || options->unique_key;
    batch->request = redis_script(claim ? &script_task_push : &script_push);
    batch->request->replicas = options->replicas;
    store_add_keys(batch->request, queue, KEY_READY, KEY_NOTIFY, KEY_DELAYED, KEY_RESERVED,
                   FLOW_KEYS);
    if (claim)
        redis_add_key(batch->request, claim->key);
    add_when(batch->request, options);
    if (claim) {
        redis_add_integer(batch->request, claim->instant);
        redis_add(batch->request, span_of(claim->owner));
    }
    batch->preamble_size = batch->request->arguments.size;
    return batch;
}

struct push_batch *push_batch_new(const struct store_queue *queue,
                                  const struct job_options *options)
{
    return begin_batch(queue, options, NULL);
}

void push_batch_free(struct push_batch *batch)
{
    if (!batch)
        return;
    redis_request_free(batch->request);
    buffer_free(&batch->ids);
    buffer_free(&batch->fronts);
    buffer_free(&batch->payload);
    free(batch);
}

void push_batch_number_from(struct push_batch *batch, int64_t first)
{
    batch->is_numbered = true;
    batch->next_number = first;
}

int push_check_size(const struct envelope *envelope, struct span data, struct error *error)
{
    size_t growth = envelope->starts_chain ? FLOW_GROWTH_BYTES : 0;

    if (envelope->timing.retry_for_ms > 0 || envelope->timing.due_ms > 0)
        growth += TIMING_BYTES;
    if (envelope->members.size + data.size + FRAME_BYTES + growth <= PAYLOAD_MAX_BYTES)
        return 0;
    return fail(
        error, EX_DATAERR,
        "the job is larger than the limit of 64 MiB: put the data in a file, and send its path");
}

/* Ends the payload that has been written up to the end of its data, and adds it to the request. */
static void finish_payload(struct push_batch *batch, const char uuid[UUID_LENGTH])
{
    struct front front = {.size = batch->payload.size};

    envelope_add_tail(&batch->payload, &batch->timing, uuid, batch->created_ms);
    redis_add(batch->request, buffer_span(&batch->payload));
    front.offset = batch->request->arguments.size - SPAN("\r\n").size - batch->payload.size;
    buffer_add(&batch->fronts, (struct span){(const char *)&front, sizeof front});
    buffer_clear(&batch->payload);
}

/* A slow Redis, or a slow reader of the ids, must not use up the time of jobs that wait here. */
static void renew_times(struct push_batch *batch)
{
    struct buffer arguments = batch->request->arguments;
    struct buffer fronts = batch->fronts;

    batch->created_ms = unix_ms();
    batch->fronts = batch->request->arguments = (struct buffer){0};
    batch->request->argument_count -= push_batch_count(batch);
    buffer_add(&batch->request->arguments, (struct span){arguments.data, batch->preamble_size});
    for (size_t i = 0; i < push_batch_count(batch); i++) {
        struct front front;
        memcpy(&front, fronts.data + i * sizeof front, sizeof front);
        buffer_add(&batch->payload, (struct span){arguments.data + front.offset, front.size});
        finish_payload(batch, batch->ids.data + i * (UUID_LENGTH + 1));
    }
    buffer_free(&fronts);
    buffer_free(&arguments);
}

int push_batch_add(struct push_batch *batch, const struct envelope *envelope, struct span data,
                   struct error *error)
{
    if (push_check_size(envelope, data, error) < 0)
        return -1;

    size_t index = push_batch_count(batch) % IDS_PER_REFILL;
    char uuid[UUID_LENGTH];
    if (index == 0)
        random_bytes(batch->random, sizeof batch->random);
    for (int i = 0; batch->is_numbered && i < NUMBER_BYTES; i++)
        batch->random[index][UUID_RANDOM_BYTES - 1 - i] = (batch->next_number >> 8 * i) & 0xff;
    batch->next_number++;
    uuid_format(uuid, batch->random[index]);
    buffer_add(&batch->ids, (struct span){uuid, sizeof uuid});
    buffer_add_byte(&batch->ids, '\n');

    batch->timing = envelope->timing;
    envelope_add_head(&batch->payload, envelope, uuid);
    buffer_add(&batch->payload, data);
    finish_payload(batch, uuid);
    return 0;
}

bool push_batch_is_full(const struct push_batch *batch)
{
    return push_batch_count(batch) == MAX_JOBS || batch->request->arguments.size >= ENOUGH_BYTES;
}

size_t push_batch_count(const struct push_batch *batch)
{
    return batch->ids.size / (UUID_LENGTH + 1);
}

struct span push_batch_ids(const struct push_batch *batch)
{
    return buffer_span(&batch->ids);
}

size_t push_batch_duplicate_count(const struct push_batch *batch)
{
    return batch->duplicate_count;
}

static void note_duplicates(struct push_batch *batch, const redisReply *duplicates)
{
    batch->duplicate_count = reply_count(duplicates) / 2;
    for (size_t i = 0; i < batch->duplicate_count; i++) {
        size_t index = (size_t)reply_integer(reply_at(duplicates, 2 * i));
        struct span id = reply_span(reply_at(duplicates, 2 * i + 1));
        if (index < push_batch_count(batch) && id.size == UUID_LENGTH)
            memcpy(batch->ids.data + index * (UUID_LENGTH + 1), id.data, UUID_LENGTH);
    }
}

bool push_must_repeat(const redisReply *reply)
{
    return reply->type == REDIS_REPLY_NIL;
}

static void on_pushed(void *owner, struct redis_result *result)
{
    struct push_batch *batch = owner;
    struct error error;
    bool is_answered = redis_result_check(result, &error) == 0;

    if (is_answered && batch->is_unique && push_must_repeat(result->reply)) {
        push_batch_send(batch, batch->callback, batch->owner);
        return;
    }
    if (is_answered)
        note_duplicates(batch, result->reply);
    batch->callback(batch->owner, batch, is_answered ? NULL : &error);
    push_batch_free(batch);
}

void push_batch_send(struct push_batch *batch, push_callback *callback, void *owner)
{
    struct redis_request *request = batch->request;

    if (unix_ms() - batch->created_ms >= STALE_MS)
        renew_times(batch);
    batch->request = batch->is_unique ? redis_request_copy(request) : NULL;
    batch->callback = callback;
    batch->owner = owner;
    redis_send(batch->redis, request, on_pushed, batch);
}

struct redis_request *push_claiming(const struct store_queue *queue,
                                    const struct job_options *options,
                                    const struct envelope *envelope, struct span data,
                                    const struct push_claim *claim, struct error *error)
{
    struct push_batch *batch = begin_batch(queue, options, claim);
    struct redis_request *request = NULL;

    if (push_batch_add(batch, envelope, data, error) == 0) {
        request = batch->request;
        batch->request = NULL;
    }
    push_batch_free(batch);
    return request;
}

struct claimed_push push_read_claimed(const redisReply *reply)
{
    struct claimed_push push = {.id = reply_span(reply)};
    struct span kind = NO_SPAN;

    span_split(&push.id, ' ', &push.owner);
    span_split(&push.id, ' ', &kind);
    push.is_duplicate = span_equals(kind, SPAN("twin"));
    return push;
}
