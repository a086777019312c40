#include "core/store/queue/push/push.h"

#include "base/clock.h"
#include "base/identity.h"
#include "core/store/queue/jobs/job_keys.h"
#include "lua/scripts.h"
#include "proto/job/api_job.h"
#include "proto/job/payload.h"

#include <stdlib.h>

enum {
    MAX_JOBS = 1000,
    /* What a job of a mixed request costs Redis besides, in plain jobs. */
    UNIQUE_COST = 1,
    RECEIPT_COST = 1,
    OWN_TIME_COST = 2,
    DEBOUNCE_COST = 4,
    ENOUGH_BYTES = 256 << 10,
    /* What envelope_add_payload adds to the envelope's members and the data. */
    FRAME_BYTES = 2 * UUID_LENGTH + 60,
    TIMING_BYTES = 96, /* and what it adds for a struct job_timing */
    STALE_MS = 50,     /* jobs that have waited this long to be sent get new times */
    IDS_PER_REFILL = 64,
};

/* A payload up to the end of its data, as a place in the request's arguments. */
struct front {
    size_t offset;
    size_t size;
};

struct push_request {
    struct redis *redis;
    struct redis_request *request;
    struct redis_request *keys; /* while each job adds one, and `request` has only the rest */
    int64_t created_ms;
    struct job_timing timing;
    const struct store_queue *queue;      /* only until the last options are noted */
    struct redis_request *groups_request; /* gives the queue groups, if a job names one */
    size_t preamble_size;                 /* of the arguments before the first payload */
    struct buffer fronts;                 /* a struct front for each job */
    struct buffer ids;
    size_t max_count;
    bool is_unique;
    bool is_from_api;
    bool is_mixed;
    size_t cost;
    struct buffer when; /* of the last job */
    size_t duplicate_count;
    bool is_duplicate[MAX_JOBS];
    bool is_numbered;
    int64_t next_number;
    struct buffer payload;
    unsigned char random[IDS_PER_REFILL][UUID_RANDOM_BYTES];
    push_callback *callback;
    void *owner;
};

/* Gives the `when` of enqueue in lua/lib/enqueue.lua. Release with buffer_free. */
static struct buffer format_when(const struct job_options *options)
{
    int64_t delay_ms = larger(options->delay_ms, options->debounce_ms);
    struct buffer when = {0};

    if (options->is_front)
        buffer_add(&when, SPAN("front"));
    if (delay_ms > 0)
        buffer_add_byte(&when, '+');
    if (delay_ms > 0 || options->at_ms >= 0)
        buffer_add_integer(&when, larger(delay_ms, options->at_ms));
    return when;
}

static struct redis_request *groups_request(const struct store_queue *queue)
{
    struct redis_request *request = redis_command("HSETNX");

    redis_add_key(request, queue->keys[KEY_CONTROL]);
    redis_add(request, SPAN("by"));
    redis_add(request, SPAN(BY_GROUP));
    return request;
}

/* It goes ahead of the jobs. Whatever makes it fail makes them fail too, and is reported there. */
static void ask_for_groups(struct push_request *push)
{
    if (push->groups_request)
        redis_send(push->redis, push->groups_request, NULL, NULL);
    push->groups_request = NULL;
}

static void note_options(struct push_request *push, const struct job_options *options)
{
    push->is_from_api = options->is_from_api;
    push->is_unique |= job_options_are_unique(options);
    if (options->group && !push->groups_request)
        push->groups_request = groups_request(push->queue);
    push->request->replicas = larger(push->request->replicas, options->replicas);
}

static struct push_request *allocate_push(const struct store_queue *queue)
{
    struct push_request *push = allocate(1, sizeof *push);

    push->queue = queue;
    push->redis = queue->store->redis;
    push->created_ms = unix_ms();
    push->max_count = MAX_JOBS;
    return push;
}

/* `claim` and `receipt` may be NULL, and one of them must. */
static struct push_request *begin_push(const struct store_queue *queue,
                                       const struct job_options *options,
                                       const struct push_claim *claim,
                                       const struct push_receipt *receipt)
{
    struct push_request *push = allocate_push(queue);

    push->when = format_when(options);
    if (options->debounce_ms > 0)
        push->max_count = MAX_DEBOUNCED_JOBS;

    struct span when = buffer_span(&push->when);
    if (claim) {
        push->request = store_script(&script_task_push, queue);
        task_push_add_keys(push->request, .claims = text_copy(claim->key));
        task_push_add_args(push->request, .when = when, .instant = claim->instant,
                           .owner = span_of(claim->owner));
    } else if (receipt) {
        push->request = store_script(&script_push_once, queue);
        push_once_add_keys(push->request,
                           .receipt = job_key(queue, "receipt", span_of(receipt->name)));
        push_once_add_args(push->request, .when = when, .receipt_ms = receipt->life_ms);
    } else {
        push->request = store_script(&script_push, queue);
        push_add_args(push->request, .when = when);
    }
    note_options(push, options);
    push->preamble_size = push->request->arguments.size;
    return push;
}

struct push_request *push_request_new(const struct store_queue *queue,
                                      const struct job_options *options)
{
    return begin_push(queue, options, NULL, NULL);
}

struct push_request *push_request_new_mixed(const struct store_queue *queue,
                                            const struct job_options *options,
                                            const struct push_receipt *receipt)
{
    struct push_request *push = begin_push(queue, options, NULL, receipt);

    push->is_mixed = push->request->may_be_overtaken = true;
    return push;
}

struct push_request *push_request_new_with_receipts(const struct store_queue *queue,
                                                    int64_t receipt_life_ms)
{
    struct push_request *push = allocate_push(queue);

    push->keys = store_script(&script_push_each_once, queue);
    push->request = redis_script(&script_push_each_once);
    push_each_once_add_args(push->request, .receipt_ms = receipt_life_ms);
    push->is_mixed = push->keys->may_be_overtaken = true;
    return push;
}

bool push_can_have_own_receipt(const struct job_options *options)
{
    return !job_options_are_unique(options) && options->replicas <= 0 && !options->is_front &&
           options->delay_ms <= 0 && options->at_ms < 0;
}

void push_request_use_receipt(struct push_request *push, const char *name)
{
    char *key = job_key(push->queue, "receipt", span_of(name));

    redis_add_key(push->keys, key);
    free(key);
    push->cost += RECEIPT_COST;
}

void push_request_use(struct push_request *push, const struct job_options *options)
{
    struct buffer when = format_when(options);

    if (!span_equals(buffer_span(&when), buffer_span(&push->when))) {
        redis_add(push->request, buffer_span(&when));
        push->cost += OWN_TIME_COST;
    }
    push->cost += 1 + (job_options_are_unique(options) ? UNIQUE_COST : 0) +
                  (options->debounce_ms > 0 ? DEBOUNCE_COST : 0);
    buffer_free(&push->when);
    push->when = when;
    note_options(push, options);
}

bool push_request_is_costly(const struct push_request *push)
{
    return push->cost >= MAX_JOBS;
}

void push_request_free(struct push_request *push)
{
    if (!push)
        return;
    redis_request_free(push->request);
    redis_request_free(push->keys);
    redis_request_free(push->groups_request);
    buffer_free(&push->when);
    buffer_free(&push->ids);
    buffer_free(&push->fronts);
    buffer_free(&push->payload);
    free(push);
}

void push_request_number_from(struct push_request *push, int64_t first)
{
    push->is_numbered = true;
    push->next_number = first;
}

int push_check_size(const struct envelope *envelope, struct span data, struct error *error)
{
    size_t growth = envelope->starts_chain ? FLOW_GROWTH_BYTES : 0;

    if (envelope->timing.retry_for_ms > 0 || envelope->timing.due_ms > 0 ||
        envelope->timing.expires_ms > 0)
        growth += TIMING_BYTES;
    if (envelope->members.size + data.size + FRAME_BYTES + growth <= PAYLOAD_MAX_BYTES)
        return 0;
    return fail(
        error, EX_DATAERR,
        "the job is larger than the limit of 64 MiB: put the data in a file, and send its path");
}

/* Ends the payload that has been written up to the end of its data, and adds it to the request. */
static void finish_payload(struct push_request *push, const char uuid[UUID_LENGTH])
{
    struct front front = {.size = push->payload.size};

    envelope_add_tail(&push->payload, &push->timing, uuid, push->created_ms);
    redis_add(push->request, buffer_span(&push->payload));
    front.offset = push->request->arguments.size - SPAN("\r\n").size - push->payload.size;
    buffer_add(&push->fronts, (struct span){(const char *)&front, sizeof front});
    buffer_clear(&push->payload);
}

/* A slow Redis, or a slow reader of the ids, must not use up the time of jobs that wait here. */
static void renew_times(struct push_request *push)
{
    struct buffer arguments = push->request->arguments;
    struct buffer fronts = push->fronts;

    push->created_ms = unix_ms();
    push->fronts = push->request->arguments = (struct buffer){0};
    push->request->argument_count -= push_request_count(push);
    buffer_add(&push->request->arguments, (struct span){arguments.data, push->preamble_size});
    for (size_t i = 0; i < push_request_count(push); i++) {
        struct front front;
        memcpy(&front, fronts.data + i * sizeof front, sizeof front);
        buffer_add(&push->payload, (struct span){arguments.data + front.offset, front.size});
        finish_payload(push, push->ids.data + i * (UUID_LENGTH + 1));
    }
    buffer_free(&fronts);
    buffer_free(&arguments);
}

int push_request_add(struct push_request *push, const struct envelope *envelope, struct span data,
                     struct error *error)
{
    if (push_check_size(envelope, data, error) < 0)
        return -1;

    size_t index = push_request_count(push) % IDS_PER_REFILL;
    char uuid[UUID_LENGTH];
    /* Many requests have one job, which is spared the time that more bytes would take. */
    if (push_request_count(push) == 0)
        random_bytes(push->random[0], sizeof push->random[0]);
    else if (index == 0 || push_request_count(push) == 1)
        random_bytes(push->random, sizeof push->random);
    for (int i = 0; push->is_numbered && i < JOB_NUMBER_BYTES; i++)
        push->random[index][UUID_RANDOM_BYTES - 1 - i] = (push->next_number >> 8 * i) & 0xff;
    push->next_number++;
    uuid_format(uuid, push->random[index]);
    if (push->is_from_api)
        api_id_mark(uuid);
    buffer_add(&push->ids, (struct span){uuid, sizeof uuid});
    buffer_add_byte(&push->ids, '\n');

    push->timing = envelope->timing;
    envelope_add_head(&push->payload, envelope, uuid);
    buffer_add(&push->payload, data);
    finish_payload(push, uuid);
    return 0;
}

bool push_request_is_full(const struct push_request *push)
{
    return push_request_count(push) == push->max_count ||
           push->request->arguments.size >= ENOUGH_BYTES;
}

size_t push_request_count(const struct push_request *push)
{
    return push->ids.size / (UUID_LENGTH + 1);
}

struct span push_request_ids(const struct push_request *push)
{
    return buffer_span(&push->ids);
}

size_t push_request_duplicate_count(const struct push_request *push)
{
    return push->duplicate_count;
}

bool push_request_is_duplicate(const struct push_request *push, size_t index)
{
    return push->is_duplicate[index];
}

static void note_id(struct push_request *push, size_t index, struct span id, bool is_duplicate)
{
    if (index >= push_request_count(push) || id.size != UUID_LENGTH)
        return;
    memcpy(push->ids.data + index * (UUID_LENGTH + 1), id.data, UUID_LENGTH);
    push->is_duplicate[index] = is_duplicate;
}

static void note_duplicates(struct push_request *push, const redisReply *duplicates)
{
    push->duplicate_count = reply_count(duplicates) / 2;
    for (size_t i = 0; i < push->duplicate_count; i++)
        note_id(push, (size_t)reply_integer(reply_at(duplicates, 2 * i)),
                reply_span(reply_at(duplicates, 2 * i + 1)), true);
}

/* See lua/queue/push_once.lua. */
static void note_receipt(struct push_request *push, struct span receipt)
{
    for (size_t i = 0; i < receipt.size / (UUID_LENGTH + 1); i++) {
        const char *id = receipt.data + i * (UUID_LENGTH + 1);
        note_id(push, i, (struct span){id, UUID_LENGTH}, id[UUID_LENGTH] == '=');
    }
}

bool push_must_repeat(const redisReply *reply)
{
    return reply->type == REDIS_REPLY_NIL;
}

static void on_pushed(void *owner, struct redis_result *result)
{
    struct push_request *push = owner;
    struct error error;
    bool is_answered = redis_result_check(result, &error) == 0;

    if (is_answered && push->is_unique && push_must_repeat(result->reply)) {
        push_request_send(push, push->callback, push->owner);
        return;
    }
    if (is_answered && result->reply->type == REDIS_REPLY_STRING)
        note_receipt(push, reply_span(result->reply));
    else if (is_answered)
        note_duplicates(push, result->reply);
    push->callback(push->owner, push, is_answered ? NULL : &error);
    push_request_free(push);
}

static void join_keys(struct push_request *push)
{
    redis_add_all(push->keys, push->request);
    redis_request_free(push->request);
    push->request = push->keys;
    push->keys = NULL;
}

void push_request_send(struct push_request *push, push_callback *callback, void *owner)
{
    if (push->keys)
        join_keys(push);

    struct redis_request *request = push->request;
    if (!push->is_mixed && unix_ms() - push->created_ms >= STALE_MS)
        renew_times(push);
    ask_for_groups(push);
    push->request = push->is_unique ? redis_request_copy(request) : NULL;
    push->callback = callback;
    push->owner = owner;
    redis_send(push->redis, request, on_pushed, push);
}

struct redis_request *push_claiming(const struct store_queue *queue,
                                    const struct job_options *options,
                                    const struct envelope *envelope, struct span data,
                                    const struct push_claim *claim, struct error *error)
{
    struct push_request *push = begin_push(queue, options, claim, NULL);
    struct redis_request *request = NULL;

    if (push_request_add(push, envelope, data, error) == 0) {
        ask_for_groups(push);
        request = push->request;
        push->request = NULL;
    }
    push_request_free(push);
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
