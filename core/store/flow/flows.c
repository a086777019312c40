#include "core/store/flow/flows.h"

#include "core/store/queue/jobs/job_keys.h"
#include "core/store/queue/jobs/scan_queue.h"
#include "lua/scripts.h"

/* One search of a long queue can miss a job that another worker's crash moves meanwhile. */
enum {
    SEARCHES_TO_BE_SURE = 2
};

struct batch_status batch_status_of(const redisReply *row)
{
    struct batch_status batch = {
        .id = reply_span(reply_at(row, 0)),
        .job = reply_span(reply_at(row, 1)),
        .state = reply_span(reply_at(row, 2)),
        .was_cut = reply_integer(reply_at(row, 3)),
    };
    int64_t *numbers[] = {
        &batch.created_ms, &batch.ended_ms, &batch.now_ms,    &batch.total, &batch.pending,
        &batch.done,       &batch.failed,   &batch.cancelled, &batch.lost,  &batch.dropped_results,
    };

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = reply_integer(reply_at(row, 4 + i));
    return batch;
}

struct redis_request *flow_poll_request(const struct store_queue *queue, const char *id,
                                        int64_t last_read)
{
    struct redis_request *request = store_script(&script_flow_poll, queue);

    flow_poll_add_keys(request, .results = job_key(queue, "results", span_of(id)));
    flow_poll_add_args(request, .id = span_of(id), .last_read = last_read);
    return request;
}

struct flow_news flow_news_read(redisReply *reply, const char *id)
{
    return (struct flow_news){
        .is_known = reply_count(reply) > 0,
        .is_batch = reply_count(reply_at(reply, 1)) > 0,
        .version = reply_integer(reply_at(reply, 0)),
        .job = {reply_span(reply_at(reply, 1)), span_of(id), reply_span(reply_at(reply, 2))},
        .due_ms = reply_integer(reply_at(reply, 3)),
        .batch = batch_status_of(reply_at(reply, 1)),
        .last_result = reply_integer(reply_at(reply, 2)),
        .result_count = reply_count(reply_at(reply, 3)),
        .reply = reply,
    };
}

int flow_poll(const struct store_queue *queue, const char *id, int64_t last_read,
              struct flow_news *news, struct error *error)
{
    redisReply *reply =
        redis_call(queue->store->redis, flow_poll_request(queue, id, last_read), error);
    if (!reply)
        return -1;
    *news = flow_news_read(reply, id);
    return 0;
}

struct flow_result flow_news_result(const struct flow_news *news, size_t index)
{
    struct flow_result result = {.text = reply_span(reply_at(reply_at(news->reply, 3), index))};

    span_split(&result.text, ':', &result.ending);
    span_split(&result.text, ':', &result.id);
    return result;
}

void flow_news_free(struct flow_news *news)
{
    freeReplyObject(news->reply);
}

struct redis_request *flow_place_request(const struct store_queue *queue, const char *id)
{
    struct redis_request *request = store_script(&script_flow_place, queue);

    flow_place_add_args(request, .id = span_of(id));
    return request;
}

struct flow_place flow_place_read(const redisReply *reply)
{
    return (struct flow_place){(enum queue_key)reply_integer(reply_at(reply, 0)),
                               reply_span(reply_at(reply, 1)), reply_integer(reply_at(reply, 2))};
}

static int note_finding(void *found, const redisReply *step, UNUSED struct error *error)
{
    *(int64_t *)found += reply_integer(reply_at(step, 2));
    return 0;
}

int flow_give_up_if_gone(const struct store_queue *queue, const char *id, int64_t version,
                         struct error *error)
{
    int64_t found = 0;
    struct span sought = span_of(id);
    struct queue_scan queue_scan = {&script_flow_search, FIRST_PLACE, &sought, 1,
                                    note_finding,        &found};

    for (int i = 0; i < SEARCHES_TO_BE_SURE && found == 0; i++)
        if (queue_scan_run(queue, &queue_scan, error) < 0)
            return -1;
    if (found > 0)
        return 0;

    struct redis_request *request = store_script(&script_flow_give_up, queue);
    flow_give_up_add_args(request, .id = sought, .version = version);
    return store_call_for_integer(queue->store, request, &found, error);
}
