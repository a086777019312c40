#include "core/store/failed/failed.h"

#include "base/clock.h"
#include "core/store/queue/queue_pipeline.h"
#include "lua/scripts.h"
#include "proto/json.h"
#include "proto/lease.h"

enum {
    PAGE_SIZE = 250
};

static redisReply *read_records(const struct store_queue *queue, const struct span *ids,
                                size_t count, enum record_part last_part, struct error *error)
{
    struct redis_request *request = store_script(&script_failed_read, queue);

    failed_read_add_args(request, .last_part = last_part);
    for (size_t i = 0; i < count; i++)
        redis_add(request, ids[i]);
    return redis_call(queue->store->redis, request, error);
}

/* How many of the `asked` ids a read has dealt with. */
static size_t count_covered(const redisReply *reply, size_t asked)
{
    size_t count = reply_count(reply);
    return count > 0 && count < asked ? count : asked;
}

static int64_t time_of(const redisReply *score)
{
    return larger(0, store_score_ms(score));
}

static struct failed_record record_of(const struct store_queue *queue, struct span id,
                                      const redisReply *row)
{
    return (struct failed_record){
        .queue = queue,
        .id = id,
        .failed_at_ms = time_of(reply_at(row, PART_FAILED_AT)),
        .summary = reply_span(reply_at(row, PART_SUMMARY)),
        .history = reply_span(reply_at(row, PART_HISTORY)),
        .payload = reply_span(reply_at(row, PART_PAYLOAD)),
    };
}

int failed_read(const struct store_queue *queue, struct span id,
                void (*visit)(void *owner, const struct failed_record *record), void *owner,
                struct error *error)
{
    redisReply *reply = read_records(queue, &id, 1, PART_FAILED_AT, error);
    if (!reply)
        return -1;

    struct failed_record record = record_of(queue, id, reply_at(reply, 0));
    bool is_found = record.payload.data;
    if (is_found)
        visit(owner, &record);
    freeReplyObject(reply);
    return is_found;
}

static void add_as_new_job(struct redis_request *request, struct span text)
{
    struct payload payload;
    struct buffer reset = {0};

    if (payload_parse(text, &payload)) {
        redis_add(request, text);
        return;
    }
    payload_add_reset(&reset, &payload, unix_ms());
    lease_mark_lost(&reset, 0, &payload, NO_SPAN);
    redis_add(request, buffer_span(&reset));
    buffer_free(&reset);
}

/* Adds jobs to retry, as many as one read returns. Gives how many ids that covered, or -1. */
static int64_t add_retries(struct redis_request *request, const struct store_queue *queue,
                           const struct span *ids, size_t count, struct error *error)
{
    redisReply *reply = read_records(queue, ids, count, PART_PAYLOAD, error);
    if (!reply)
        return -1;

    size_t covered = count_covered(reply, count);
    for (size_t i = 0; i < covered; i++) {
        struct failed_record record = record_of(queue, ids[i], reply_at(reply, i));
        if (record.payload.data) {
            redis_add(request, record.id);
            add_as_new_job(request, record.payload);
        }
    }
    freeReplyObject(reply);
    return (int64_t)covered;
}

int failed_act(const struct store_queue *queue, enum failed_action action, const struct span *ids,
               size_t count, int64_t *acted_count, struct error *error)
{
    while (count > 0) {
        struct redis_request *request = store_script(&script_failed_remove, queue);
        int64_t covered = (int64_t)count;
        int64_t removed;

        failed_remove_add_args(request, .is_retry = action == FAILED_RETRY);
        if (action == FAILED_RETRY)
            covered = add_retries(request, queue, ids, count, error);
        else
            for (size_t i = 0; i < count; i++)
                redis_add(request, ids[i]);

        if (covered < 0) {
            redis_request_free(request);
            return -1;
        }
        if (store_call_for_integer(queue->store, request, &removed, error) < 0)
            return -1;
        *acted_count += removed;
        ids += covered;
        count -= (size_t)covered;
    }
    return 0;
}

struct page {
    struct failed_record records[PAGE_SIZE];
    bool is_taken[PAGE_SIZE];
    size_t count;
};

static bool shows_text(const struct job_filter *filter, const struct failed_record *record)
{
    const struct span parts[] = {record->summary, record->id, record->payload, record->history};

    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (filter_takes_text(filter, parts[i]))
            return true;
    return false;
}

static bool is_in_batch(const struct job_filter *filter, const struct failed_record *record)
{
    struct payload payload;

    if (!filter->batch)
        return true;
    payload_parse(record->payload, &payload);
    return filter_takes_batch(filter, &payload);
}

/* Looks for the filter's text and batch in the whole records at `indexes`. */
static int search_records(struct page *page, const size_t *indexes, size_t count,
                          const struct job_filter *filter, struct error *error)
{
    struct span ids[PAGE_SIZE];

    for (size_t i = 0; i < count; i++)
        ids[i] = page->records[indexes[i]].id;
    for (size_t done = 0; done < count;) {
        const struct store_queue *queue = page->records->queue;
        redisReply *reply = read_records(queue, ids + done, count - done, PART_HISTORY, error);
        if (!reply)
            return -1;

        size_t covered = count_covered(reply, count - done);
        for (size_t i = 0; i < covered; i++, done++) {
            struct failed_record record = record_of(queue, ids[done], reply_at(reply, i));
            record.summary = page->records[indexes[done]].summary;
            page->is_taken[indexes[done]] =
                record.payload.data && is_in_batch(filter, &record) && shows_text(filter, &record);
        }
        freeReplyObject(reply);
    }
    return 0;
}

static int apply_filter(struct page *page, const struct job_filter *filter, struct error *error)
{
    size_t undecided[PAGE_SIZE] = {0};
    size_t undecided_count = 0;

    for (size_t i = 0; i < page->count; i++) {
        const struct failed_record *record = &page->records[i];
        json_t *summary = filter->name ? json_parse(record->summary) : NULL;
        page->is_taken[i] =
            filter_takes_age(filter, record->age_ms) &&
            (!filter->name || filter_takes_name(filter, json_get_text(summary, "job")));
        json_decref(summary);
        if (page->is_taken[i] && (filter->batch || !shows_text(filter, record)))
            undecided[undecided_count++] = i;
    }
    return search_records(page, undecided, undecided_count, filter, error);
}

static struct redis_request *page_request(const struct store_queue *queue,
                                          const struct failed_walk *walk, int64_t offset,
                                          int64_t count)
{
    struct redis_request *request = store_script(&script_failed_list, queue);

    failed_list_add_args(request, .offset = offset, .count = count,
                         .is_newest_first = walk->is_newest_first);
    return request;
}

static size_t count_listed(const redisReply *reply)
{
    return reply_count(reply_at(reply, 2));
}

static struct failed_record listed_record(const struct store_queue *queue, const redisReply *reply,
                                          size_t index)
{
    const redisReply *scored_ids = reply_at(reply, 1);
    int64_t failed_at_ms = time_of(reply_at(scored_ids, 2 * index + 1));
    struct span summary = reply_span(reply_at(reply_at(reply, 2), index));

    return (struct failed_record){
        .queue = queue,
        .id = reply_span(reply_at(scored_ids, 2 * index)),
        .failed_at_ms = failed_at_ms,
        .age_ms = larger(0, reply_integer(reply_at(reply, 0)) - failed_at_ms),
        .summary = summary.data ? summary : SPAN("{}"),
    };
}

struct progress {
    int64_t started_ms; /* by the server's clock */
    bool is_done;
};

/* Whether the filter's ages rule out this record and all that follow it. */
static bool is_past_ages(const struct failed_walk *walk, const struct failed_record *record)
{
    const struct job_filter *filter = &walk->filter;

    return walk->is_newest_first ? filter->newer_than_ms && record->age_ms >= filter->newer_than_ms
                                 : record->age_ms < filter->older_than_ms;
}

static int walk_page(const struct store_queue *queue, struct failed_walk *walk,
                     const redisReply *reply, struct progress *progress, struct error *error)
{
    struct page page;
    struct span picked[PAGE_SIZE];
    size_t picked_count = 0;
    bool was_stopped = false;

    page.count = (size_t)smaller((int64_t)count_listed(reply), PAGE_SIZE);
    for (size_t i = 0; i < page.count; i++)
        page.records[i] = listed_record(queue, reply, i);
    if (apply_filter(&page, &walk->filter, error) < 0)
        return -1;
    progress->started_ms = smaller(progress->started_ms, reply_integer(reply_at(reply, 0)));
    for (size_t i = 0; i < page.count && !progress->is_done; i++) {
        const struct failed_record *record = &page.records[i];

        /* A job that we retried may have failed again already. */
        bool is_new = walk->acted_count > 0 && record->failed_at_ms > progress->started_ms;
        enum failed_choice choice =
            is_new || !page.is_taken[i] ? FAILED_KEEP : walk->choose(walk->owner, record);
        if (choice == FAILED_PICK)
            picked[picked_count++] = record->id;
        walk->cursor.offset += choice == FAILED_KEEP;
        was_stopped = choice == FAILED_STOP;
        progress->is_done =
            was_stopped || is_past_ages(walk, record) || (is_new && !walk->is_newest_first);
    }
    progress->is_done |= page.count < PAGE_SIZE;
    walk->cursor.is_at_end = progress->is_done && !was_stopped;
    return failed_act(queue, walk->action, picked, picked_count, &walk->acted_count, error);
}

int failed_walk(const struct store_queue *queue, struct failed_walk *walk, struct error *error)
{
    struct progress progress = {.started_ms = NEVER};
    int status;

    do {
        struct redis_request *request = page_request(queue, walk, walk->cursor.offset, PAGE_SIZE);
        redisReply *reply = redis_call(queue->store->redis, request, error);
        if (!reply)
            return -1;
        status = walk_page(queue, walk, reply, &progress, error);
        freeReplyObject(reply);
    } while (status == 0 && !progress.is_done && cursor_has_time(&walk->cursor));
    return status;
}

static void ask_for_first(void *walk, const struct store_queue *queue,
                          struct redis_request **requests)
{
    *requests = page_request(queue, walk, 0, 1);
}

static int walk_if_worthwhile(void *owner, const struct store_queue *queue,
                              redisReply *const *replies, struct error *error)
{
    struct failed_walk *walk = owner;
    struct failed_record first = listed_record(queue, *replies, 0);

    if (count_listed(*replies) == 0 || is_past_ages(walk, &first))
        return 0;
    walk->cursor = (struct job_cursor){0};
    if (failed_walk(queue, walk, error) < 0)
        return -1;
    return walk->cursor.is_at_end ? 0 : QUEUE_PIPELINE_STOP;
}

int failed_walk_queues(struct store *store, char *const *names, struct failed_walk *walk,
                       struct error *error)
{
    const struct queue_pipeline pipeline = {ask_for_first, 1, walk_if_worthwhile, .owner = walk};

    walk->cursor.is_at_end = true;
    return queue_pipeline_run(store, names, &pipeline, error);
}
