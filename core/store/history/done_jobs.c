#include "core/store/history/done_jobs.h"

#include "base/clock.h"
#include "core/store/queue/queue_pipeline.h"
#include "lua/scripts.h"

#include <stdlib.h>

enum {
    FIRST_STEP_CHUNKS = 8,
    LONGEST_STEP_CHUNKS = 128,
};

#define DONE_KEYS(queue)                                                                           \
    .done = store_key_beside(queue, "done"), .retention = done_jobs_retention_key(queue)

char *done_jobs_retention_key(const struct store_queue *queue)
{
    return store_key_beside(queue, "retention");
}

struct redis_request *done_jobs_recording(const struct store_queue *queue)
{
    struct redis_request *request = redis_script(&script_done_add);

    done_add_add_keys(request, DONE_KEYS(queue));
    return request;
}

void done_jobs_add_chunk(struct redis_request *request, const struct done_chunk *chunk)
{
    done_add_add_repeated(request, .time_ms = chunk->first_ended_ms,
                          .text = buffer_span(&chunk->text));
}

void done_jobs_seal(struct redis_request *request, struct span worker, int64_t now_ms)
{
    done_add_add_repeated(request, .time_ms = now_ms, .text = worker);
}

static int limit_queue(const struct store_queue *queue, struct retention retention,
                       struct error *error)
{
    for (int64_t has_more = 1; has_more;) {
        struct redis_request *request = store_script(&script_done_limit, queue);

        done_limit_add_keys(request, DONE_KEYS(queue));
        done_limit_add_args(request, .keep_ms = retention.keep_ms,
                            .keep_bytes = retention.keep_bytes);
        if (store_call_for_integer(queue->store, request, &has_more, error) < 0)
            return -1;
    }
    return 0;
}

int done_jobs_set_retention(struct store *store, char *const *names, struct retention retention,
                            struct error *error)
{
    int status = 0;

    for (; *names && status == 0; names++) {
        struct store_queue *queue = store_queue_new(store, *names);

        status = limit_queue(queue, retention, error);
        store_queue_free(queue);
    }
    return status;
}

static struct redis_request *step_request(const struct store_queue *queue,
                                          const struct done_walk *walk, int64_t chunk_count)
{
    struct redis_request *request = redis_script(&script_done_read);
    struct buffer needle = {0};

    if (walk->id)
        done_chunk_add_needle(&needle, span_of(walk->id));
    done_read_add_keys(request, DONE_KEYS(queue));
    done_read_add_args(request, .from = walk->cursor.chunk, .count = chunk_count,
                       .is_oldest_first = walk->is_oldest_first,
                       .within_ms = walk->filter.newer_than_ms, .text = buffer_span(&needle));
    buffer_free(&needle);
    return request;
}

static struct done_extent extent_of(const redisReply *step)
{
    return (struct done_extent){
        .now_ms = reply_integer(reply_at(step, 0)),
        .retention = {reply_integer(reply_at(step, 1)), reply_integer(reply_at(step, 2))},
        .since_ms = reply_integer(reply_at(step, 3)),
    };
}

struct extent_reading {
    done_extent_visitor *visit;
    void *owner;
};

static void ask_for_extent(UNUSED void *owner, const struct store_queue *queue,
                           struct redis_request **requests)
{
    *requests = step_request(queue, &(struct done_walk){0}, 0);
}

static int hear_extent(void *owner, const struct store_queue *queue, redisReply *const *replies,
                       struct error *error)
{
    const struct extent_reading *reading = owner;
    struct done_extent extent = extent_of(*replies);

    return reading->visit(reading->owner, queue, &extent, error);
}

int done_jobs_read_extents(struct store *store, char *const *names, done_extent_visitor *visit,
                           void *owner, struct error *error)
{
    struct extent_reading reading = {visit, owner};
    const struct queue_pipeline pipeline = {ask_for_extent, 1, hear_extent, .owner = &reading};

    return queue_pipeline_run(store, names, &pipeline, error);
}

static bool is_taken(const struct done_walk *walk, const struct done_job *job)
{
    const struct job_filter *filter = &walk->filter;
    const struct done_entry *entry = &job->entry;

    return (!walk->id || span_equals(entry->id, span_of(walk->id))) &&
           filter_takes_age(filter, job->age_ms) && filter_takes_name(filter, entry->name) &&
           (!filter->batch || span_equals(entry->batch, span_of(filter->batch))) &&
           (!filter->group || span_equals(entry->group, span_of(filter->group))) &&
           filter_takes_tags(filter, entry->tags) &&
           (filter_takes_id(filter, entry->id) || filter_takes_text(filter, entry->name) ||
            filter_takes_values(filter, entry->tags) || filter_takes_text(filter, entry->group));
}

struct header {
    int64_t number;
    int64_t first_ended_ms;
    struct span worker;
};

static struct header parse_header(struct span text)
{
    int64_t numbers[5] = {0};
    struct span word;

    for (size_t i = 0; i < COUNT_OF(numbers) && span_split(&text, ' ', &word); i++)
        span_to_count(word, &numbers[i]);
    return (struct header){numbers[0], numbers[4], text};
}

/* Returns false if the visitor has stopped the walk. */
static bool visit_chunk(const struct store_queue *queue, struct done_walk *walk,
                        struct header header, struct span text)
{
    size_t count;
    struct done_entry *entries = done_chunk_parse(text, header.first_ended_ms, &count);
    struct done_cursor *cursor = &walk->cursor;
    bool goes_on = true;

    if (cursor->chunk != header.number)
        *cursor = (struct done_cursor){header.number, 0};
    while (goes_on && cursor->passed < (int64_t)count) {
        size_t index = (size_t)cursor->passed;
        struct done_job job = {queue, entries[walk->is_oldest_first ? index : count - 1 - index],
                               .worker = header.worker};

        job.age_ms = larger(0, walk->extent.now_ms - job.entry.times.ended_ms);
        goes_on = !is_taken(walk, &job) || walk->visit(walk->owner, &job);
        cursor->passed += goes_on;
        walk->read_count += goes_on;
    }
    free(entries);
    return goes_on;
}

static bool visit_step(const struct store_queue *queue, struct done_walk *walk,
                       const redisReply *step)
{
    const redisReply *items = reply_at(step, 5);
    size_t count = reply_count(items) / 2;

    walk->extent = extent_of(step);
    for (size_t i = 0; i < count; i++) {
        size_t index = 2 * (walk->is_oldest_first ? count - 1 - i : i);

        if (!visit_chunk(queue, walk, parse_header(reply_span(reply_at(items, index))),
                         reply_span(reply_at(items, index + 1))))
            return false;
    }
    walk->cursor = (struct done_cursor){reply_integer(reply_at(step, 4)), 0};
    walk->is_at_end = walk->cursor.chunk == 0;
    return !walk->is_at_end;
}

int done_jobs_walk(const struct store_queue *queue, struct done_walk *walk, struct error *error)
{
    walk->is_at_end = false;
    for (int64_t count = FIRST_STEP_CHUNKS;; count = smaller(4 * count, LONGEST_STEP_CHUNKS)) {
        redisReply *step = redis_call(queue->store->redis, step_request(queue, walk, count), error);
        if (!step)
            return -1;

        bool goes_on = visit_step(queue, walk, step);
        freeReplyObject(step);
        if (!goes_on || (walk->deadline_ms > 0 && monotonic_ms() >= walk->deadline_ms))
            return 0;
    }
}
