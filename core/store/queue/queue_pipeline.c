#include "core/store/queue/queue_pipeline.h"

#include <stdlib.h>

/* Few enough that other clients do not wait long behind them. */
enum {
    QUEUES_PER_TRIP = 100
};

struct trip {
    const struct queue_pipeline *pipeline;
    struct store_queue *queues[QUEUES_PER_TRIP];
    size_t count;
    redisReply **replies; /* the pipeline's `question_count` for each queue */
    bool is_no_queue[QUEUES_PER_TRIP];
    size_t first_failed; /* the queue that `failure` is about; `count` if there is none */
    struct error failure;
};

static void keep_result(void *owner, size_t number, struct redis_result *result)
{
    struct trip *trip = owner;
    size_t index = number / trip->pipeline->question_count;

    if (result->outcome == REDIS_ANSWERED) {
        trip->replies[number] = result->reply;
        result->reply = NULL;
    } else if (result->outcome == REDIS_REFUSED && strstr(result->problem, "WRONGTYPE")) {
        trip->is_no_queue[index] = true;
    } else if (index < trip->first_failed) {
        trip->first_failed = index;
        redis_result_check(result, &trip->failure);
    }
}

static void ask_all(struct store *store, struct trip *trip)
{
    const struct queue_pipeline *pipeline = trip->pipeline;
    size_t total = trip->count * pipeline->question_count;
    struct redis_request **requests = allocate(total, sizeof(struct redis_request *));

    for (size_t i = 0; i < trip->count; i++)
        pipeline->ask(pipeline->owner, trip->queues[i], requests + i * pipeline->question_count);
    trip->replies = allocate(total, sizeof(redisReply *));
    trip->first_failed = trip->count;
    redis_call_all(store->redis, requests, total, keep_result, trip);
    free(requests);
}

static int hear_one(const struct trip *trip, size_t index, struct error *left_out,
                    struct error *error)
{
    const struct queue_pipeline *pipeline = trip->pipeline;
    redisReply *const *replies = trip->replies + index * pipeline->question_count;

    if (index == trip->first_failed) {
        *error = trip->failure;
        return -1;
    }
    if (!trip->is_no_queue[index])
        return pipeline->hear ? pipeline->hear(pipeline->owner, trip->queues[index], replies, error)
                              : 0;
    if (!left_out->status)
        error_set(left_out, EX_UNAVAILABLE,
                  "a key of queue %s holds something else (WRONGTYPE): rename or delete that key, "
                  "or leave the queue out with --queue",
                  trip->queues[index]->name);
    return 0;
}

static void trip_free(struct trip *trip)
{
    for (size_t i = 0; i < trip->count * trip->pipeline->question_count; i++)
        freeReplyObject(trip->replies[i]);
    free(trip->replies);
    for (size_t i = 0; i < trip->count; i++)
        store_queue_free(trip->queues[i]);
}

int queue_pipeline_run(struct store *store, char *const *names,
                       const struct queue_pipeline *pipeline, struct error *error)
{
    struct error left_out = {0};
    int status = 0;

    while (status == 0 && *names) {
        struct trip trip = {.pipeline = pipeline};

        while (trip.count < QUEUES_PER_TRIP && *names)
            trip.queues[trip.count++] = store_queue_new(store, *names++);
        ask_all(store, &trip);
        for (size_t i = 0; status == 0 && i < trip.count; i++)
            status = hear_one(&trip, i, &left_out, error);
        trip_free(&trip);
    }
    if (pipeline->left_out) {
        *pipeline->left_out = left_out;
    } else if (status == 0 && left_out.status) {
        *error = left_out;
        return -1;
    }
    return status < 0 ? -1 : 0;
}
