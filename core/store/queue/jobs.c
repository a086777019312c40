#include "core/store/queue/jobs.h"

#include "base/clock.h"
#include "lua/scripts.h"
#include "proto/lease.h"
#include "proto/value.h"

enum {
    PAGE_BYTES = 1 << 20,
    LONGEST_PAGE = 1000,
    PAGE_GROWTH = 8,
};

const char *const jobs_place_names[LAST_PLACE + 2] = {
    [KEY_DELAYED] = "delayed",
    [KEY_READY] = "ready",
    [KEY_RESERVED] = "reserved",
};

static int64_t age_of(const struct payload *payload, int64_t now_ms)
{
    int64_t created_ms;
    return payload_seconds(payload->created_at, &created_ms) ? larger(0, now_ms - created_ms) : -1;
}

void jobs_read(struct listed_job *job, struct span bytes, struct buffer *text)
{
    bool is_readable = !payload_parse(bytes, &job->payload);
    struct span id = payload_id(&job->payload);
    struct lease lease;

    buffer_clear(text);
    if (id.data)
        buffer_add(text, id);
    else
        payload_add_made_id(text, &job->payload, is_readable);
    size_t id_size = text->size;
    value_add_unescaped(text, payload_name(&job->payload));
    job->id = span_head(buffer_span(text), id_size);
    job->name = span_after(buffer_span(text), id_size);
    job->age_ms = age_of(&job->payload, unix_ms());
    if (job->place == KEY_RESERVED && is_readable &&
        lease_list_others(&job->payload, NO_SPAN, &lease, 1) == 1)
        job->worker = lease.worker;
}

void jobs_report_deleted(const struct deletion_listener *listener, const struct store_queue *queue,
                         enum queue_key place, struct span bytes)
{
    struct listed_job job = {.queue = queue, .place = place};
    struct buffer text = {0};

    jobs_read(&job, bytes, &text);
    if (place != KEY_RESERVED || job.worker.data)
        listener->on_deleted(listener->owner, &job);
    buffer_free(&text);
}

static bool is_taken(const struct job_filter *filter, const struct listed_job *job)
{
    return filter_takes_name(filter, job->name) && filter_takes_age(filter, job->age_ms) &&
           filter_takes_batch(filter, &job->payload) &&
           (filter_takes_text(filter, job->payload.text) || filter_takes_text(filter, job->id));
}

static redisReply *read_page(const struct store_queue *queue, const struct jobs_walk *walk,
                             int64_t count, struct error *error)
{
    struct redis_request *request = redis_command(walk->place == KEY_READY ? "LRANGE" : "ZRANGE");
    int64_t first = walk->is_last_first ? -walk->cursor.offset - count : walk->cursor.offset;

    redis_add_key(request, queue->keys[walk->place]);
    redis_add_integer(request, first);
    redis_add_integer(request, first + count - 1);
    if (walk->place != KEY_READY)
        redis_add(request, SPAN("WITHSCORES"));
    return redis_call(queue->store->redis, request, error);
}

struct page {
    int64_t count;
    int64_t bytes;
    bool was_stopped;
};

static struct page visit_page(const struct store_queue *queue, struct jobs_walk *walk,
                              const redisReply *reply)
{
    size_t stride = walk->place == KEY_READY ? 1 : 2;
    size_t count = reply_count(reply) / stride;
    struct page page = {.count = (int64_t)count};
    struct buffer text = {0};

    for (size_t i = 0; i < count && !page.was_stopped; i++) {
        size_t index = stride * (walk->is_last_first ? count - 1 - i : i);
        struct span bytes = reply_span(reply_at(reply, index));
        struct listed_job job = {.queue = queue, .place = walk->place, .until_ms = -1};

        if (stride == 2)
            job.until_ms = store_score_ms(reply_at(reply, index + 1));
        jobs_read(&job, bytes, &text);
        page.bytes += (int64_t)bytes.size;
        page.was_stopped = is_taken(&walk->filter, &job) && !walk->visit(walk->owner, &job);
        walk->cursor.offset += !page.was_stopped;
    }
    buffer_free(&text);
    return page;
}

int jobs_walk(const struct store_queue *queue, struct jobs_walk *walk, struct error *error)
{
    /* Sizes are unknown until read, so each page goes by those of the last. */
    for (int64_t count = 1;;) {
        redisReply *reply = read_page(queue, walk, count, error);
        if (!reply)
            return -1;
        struct page page = visit_page(queue, walk, reply);
        freeReplyObject(reply);

        walk->cursor.is_at_end = !page.was_stopped && page.count < count;
        if (page.was_stopped || walk->cursor.is_at_end || !cursor_has_time(&walk->cursor))
            return 0;
        count = smaller(smaller(PAGE_GROWTH * count, LONGEST_PAGE),
                        1 + PAGE_BYTES * count / (page.bytes + 1));
    }
}

static int64_t wait_of(struct span bytes, int64_t now_ms)
{
    struct payload payload;
    int64_t due_ms;

    if (bytes.size == 0)
        return 0;
    payload_parse(bytes, &payload);
    return payload_first_due_ms(&payload, &due_ms) ? larger(0, now_ms - due_ms) : -1;
}

struct redis_request *jobs_oldest_wait_request(const struct store_queue *queue)
{
    return store_script(&script_oldest, queue);
}

int64_t jobs_oldest_wait_read(const redisReply *reply)
{
    return larger(wait_of(reply_span(reply_at(reply, 1)), reply_integer(reply_at(reply, 0))),
                  reply_integer(reply_at(reply, 2)));
}
