#include "core/store/flow/batches.h"

#include "base/clock.h"
#include "base/identity.h"
#include "core/store/fleet/fleet.h"
#include "core/store/queue/jobs/job_keys.h"
#include "core/store/queue/jobs/scan_queue.h"
#include "core/store/queue/queue_pipeline.h"
#include "lua/scripts.h"

#include <stdlib.h>

enum {
    PAGE_SIZE = 50
};

struct walk {
    int64_t most;
    batch_visitor *visit;
    void *owner;
};

static struct redis_request *page_request(const struct walk *walk, const struct store_queue *queue,
                                          int64_t offset)
{
    struct redis_request *request = store_script(&script_batch_list, queue);

    batch_list_add_args(request, .offset = offset,
                        .count = smaller(PAGE_SIZE, walk->most - offset));
    return request;
}

/* Returns whether the page was full. */
static bool visit_page(const struct walk *walk, const struct store_queue *queue,
                       const redisReply *rows)
{
    for (size_t i = 0; i < reply_count(rows); i++) {
        struct batch_status batch = batch_status_of(reply_at(rows, i));
        if (batch.id.data)
            walk->visit(walk->owner, queue, &batch);
    }
    return reply_count(rows) == PAGE_SIZE;
}

static void ask_for_first_page(void *walk, const struct store_queue *queue,
                               struct redis_request **requests)
{
    *requests = page_request(walk, queue, 0);
}

static int visit_pages(void *owner, const struct store_queue *queue, redisReply *const *replies,
                       struct error *error)
{
    const struct walk *walk = owner;
    bool has_more = visit_page(walk, queue, *replies);

    for (int64_t offset = PAGE_SIZE; has_more && offset < walk->most; offset += PAGE_SIZE) {
        redisReply *rows =
            redis_call(queue->store->redis, page_request(walk, queue, offset), error);
        if (!rows)
            return -1;
        has_more = visit_page(walk, queue, rows);
        freeReplyObject(rows);
    }
    return 0;
}

int batches_walk(struct store *store, char *const *names, int64_t most, batch_visitor *visit,
                 void *owner, struct error *error)
{
    struct walk walk = {most, visit, owner};
    const struct queue_pipeline pipeline = {ask_for_first_page, 1, visit_pages, .owner = &walk};

    return queue_pipeline_run(store, names, &pipeline, error);
}

/* Adds the head of a payload that runs the jobs in turn; nothing for none. */
static int add_callback(struct redis_request *request, const struct job_options *batch,
                        const struct span *names, size_t count, struct error *error)
{
    if (count == 0) {
        redis_add(request, NO_SPAN);
        return 0;
    }

    struct job_options options = job_option_defaults;
    options.tries = batch->tries;
    options.timeout_ms = batch->timeout_ms;
    options.backoff = batch->backoff;
    options.tags = batch->tags;
    options.group = batch->group;
    options.traceparent = batch->traceparent;
    options.then.count = count - 1;
    memcpy(options.then.names, names + 1, options.then.count * sizeof *names);

    struct envelope envelope;
    char *name = span_copy(*names);
    int status = job_options_make_envelope(&options, name, unix_ms(), &envelope, error);
    free(name);
    if (status < 0)
        return -1;

    struct buffer head = {0};
    char uuid[UUID_LENGTH];
    identity_make_uuid(uuid);
    envelope_add_head(&head, &envelope, uuid);
    redis_add(request, buffer_span(&head));
    buffer_free(&head);
    envelope_free(&envelope);
    return 0;
}

int batch_open(const struct store_queue *queue, const struct job_options *options, const char *job,
               struct error *error)
{
    struct redis_request *request = store_script(&script_batch_open, queue);
    struct span catch_job = span_of(options->catch_job);
    struct span finally_job = span_of(options->finally_job);

    batch_open_add_args(request, .id = span_of(options->batch), .job_name = span_of(job),
                        .keep_ms = options->keep_result_ms);
    if (add_callback(request, options, options->then.names, options->then.count, error) < 0 ||
        add_callback(request, options, &catch_job, catch_job.size > 0, error) < 0 ||
        add_callback(request, options, &finally_job, finally_job.size > 0, error) < 0) {
        redis_request_free(request);
        return -1;
    }
    return store_call_for_integer(queue->store, request, &(int64_t){0}, error);
}

int batch_touch(const struct store_queue *queue, const char *id, struct error *error)
{
    struct redis_request *request = store_script(&script_batch_touch, queue);

    batch_touch_add_args(request, .id = span_of(id));
    return store_call_for_integer(queue->store, request, &(int64_t){0}, error);
}

/* Returns 1, 0 if there is no such batch, or -1. */
static int close_as(const struct store_queue *queue, const char *id, const char *why,
                    int64_t replicas, struct error *error)
{
    struct redis_request *request = store_script(&script_batch_close, queue);
    int64_t is_found;

    request->replicas = replicas;
    batch_close_add_args(request, .id = span_of(id), .why = span_of(why));
    return store_call_for_integer(queue->store, request, &is_found, error) < 0 ? -1 : (int)is_found;
}

int batch_close(const struct store_queue *queue, const struct job_options *options, bool is_whole,
                struct error *error)
{
    const char *why = is_whole ? "ended" : "cut";
    return close_as(queue, options->batch, why, options->replicas, error) < 0 ? -1 : 0;
}

struct deletion {
    const struct store_queue *queue;
    int64_t count;
};

static int note_deleted(void *owner, const redisReply *step, struct error *error)
{
    struct deletion *deletion = owner;

    deletion->count += reply_integer(reply_at(step, 2));
    return job_keys_clean_up(deletion->queue, reply_at(step, 3), 0, error);
}

/*
 * A job that is retried meanwhile can slip behind a scan, but it changes the batch's version. So
 * only after a scan that has left the version as it was are any jobs that remain lost.
 */
static int delete_jobs(struct deletion *deletion, const char *id, struct error *error)
{
    struct span batch = span_of(id);
    struct queue_scan queue_scan = {&script_batch_cancel, PLACE_MOVING, &batch, 1,
                                    note_deleted,         deletion};

    for (int64_t last_version = 0, searched_version = 0;;) {
        struct flow_news news;
        if (queue_scan_run(deletion->queue, &queue_scan, error) < 0 ||
            flow_poll(deletion->queue, id, FLOW_NO_RESULTS, &news, error) < 0)
            return -1;
        flow_news_free(&news);
        if (news.batch.pending == 0 || news.version == searched_version)
            return 0;
        if (news.version == last_version) {
            if (flow_give_up_if_gone(deletion->queue, id, news.version, error) < 0)
                return -1;
            searched_version = news.version;
        }
        last_version = news.version;
    }
}

int batch_mark_cancelled(const struct store_queue *queue, const char *id, struct error *error)
{
    return close_as(queue, id, "cancelled", 0, error);
}

int batch_cancel(const struct store_queue *queue, const char *id, int64_t *deleted,
                 struct error *error)
{
    struct deletion deletion = {.queue = queue};
    int is_found = batch_mark_cancelled(queue, id, error);
    if (is_found != 1)
        return is_found;

    int status = delete_jobs(&deletion, id, error);
    *deleted += deletion.count;
    if (status < 0 || fleet_give_order(queue->store, FLEET_RECHECK, &(int64_t){0}, error) < 0)
        return -1;
    return 1;
}
