#include "core/store/queue/queues.h"

#include "core/store/fleet/fleet.h"
#include "core/store/group/groups.h"
#include "core/store/queue/jobs/job_keys.h"
#include "core/store/queue/jobs/scan_queue.h"
#include "lua/scripts.h"
#include "proto/json/json.h"

#include <stdio.h>
#include <stdlib.h>

struct search {
    struct key_space space;
    json_t *found; /* an object, used as a set of names */
};

static void note_key(void *owner, struct span key)
{
    struct search *search = owner;
    char *name = span_copy(key_find_queue(&search->space, key));

    if (*name)
        json_object_set_new_nocheck(search->found, name, json_null());
    free(name);
}

char **queues_find(struct store *store, struct error *error)
{
    struct search search = {store_key_space(store), json_object()};
    char *pattern = key_pattern(store->prefix, "queue*"); /* Laravel's keys and ours */
    char **names = NULL;
    size_t count = 0;

    if (redis_scan(store->redis, pattern, note_key, &search, error) == 0) {
        names = allocate(json_object_size(search.found) + 1, sizeof *names);
        for (void *at = json_object_iter(search.found); at;
             at = json_object_iter_next(search.found, at))
            names[count++] = text_copy(json_object_iter_key(at));
        qsort(names, count, sizeof *names, texts_compare);
    }
    json_decref(search.found);
    free(pattern);
    return names;
}

struct ready_search {
    void (*visit)(void *owner, struct span prefix, struct span name);
    void *owner;
};

static void note_ready_key(void *owner, struct span key)
{
    const struct ready_search *search = owner;
    const char *stem = span_find(key, SPAN("queues:"));
    struct span name = span_after(span_between(stem, span_end(key)), SPAN("queues:").size);

    if (!queue_name_problem(name))
        search->visit(search->owner, span_between(key.data, stem), name);
}

int queues_find_ready(struct store *store,
                      void (*visit)(void *owner, struct span prefix, struct span name), void *owner,
                      struct error *error)
{
    struct ready_search search = {visit, owner};
    return redis_scan(store->redis, "*queues:*", note_ready_key, &search, error);
}

struct redis_request *queue_counts_request(const struct store_queue *queue)
{
    return store_script(&script_count, queue);
}

struct queue_counts queue_counts_read(const redisReply *reply)
{
    struct span by = reply_span(reply_at(reply, 11));
    struct queue_counts counts = {
        .ready = reply_integer(reply_at(reply, 0)),
        .delayed = reply_integer(reply_at(reply, 1)),
        .reserved = reply_integer(reply_at(reply, 2)),
        .failed = reply_integer(reply_at(reply, 3)),
        .is_paused = reply_integer(reply_at(reply, 4)),
        .batches = reply_integer(reply_at(reply, 5)),
        .limits.rate = reply_integer(reply_at(reply, 6)),
        .limits.period_ms = reply_integer(reply_at(reply, 7)),
        .limits.concurrency = reply_integer(reply_at(reply, 8)),
        .last_failed_ms = store_score_ms(reply_at(reply, 9)),
        .resumes_in_ms = reply_integer(reply_at(reply, 10)),
        .group_limits.rate = reply_integer(reply_at(reply, 12)),
        .group_limits.period_ms = reply_integer(reply_at(reply, 13)),
        .group_limits.concurrency = reply_integer(reply_at(reply, 14)),
        .is_ordered = reply_integer(reply_at(reply, 15)),
    };

    if (by.size > 0)
        snprintf(counts.by, sizeof counts.by, "%.*s", SPAN_ARGS(by));
    return counts;
}

int queue_count(const struct store_queue *queue, struct queue_counts *counts, struct error *error)
{
    redisReply *reply = redis_call(queue->store->redis, queue_counts_request(queue), error);
    if (!reply)
        return -1;
    *counts = queue_counts_read(reply);
    freeReplyObject(reply);
    return 0;
}

struct count {
    counts_visitor *visit;
    void *owner;
};

static void ask_for_counts(UNUSED void *owner, const struct store_queue *queue,
                           struct redis_request **requests)
{
    *requests = queue_counts_request(queue);
}

static int hear_counts(void *owner, const struct store_queue *queue, redisReply *const *replies,
                       struct error *error)
{
    const struct count *count = owner;
    struct queue_counts counts = queue_counts_read(*replies);

    return count->visit(count->owner, queue, &counts, error);
}

int queues_count(struct store *store, char *const *names, counts_visitor *visit, void *owner,
                 struct error *error)
{
    struct count count = {visit, owner};
    const struct queue_pipeline pipeline = {ask_for_counts, 1, hear_counts, .owner = &count};

    return queue_pipeline_run(store, names, &pipeline, error);
}

static void ask_to_pause(void *pause_ms, const struct store_queue *queue,
                         struct redis_request **requests)
{
    *requests = store_script(&script_pause, queue);
    pause_add_args(*requests, .pause_ms = *(const int64_t *)pause_ms);
}

int queues_set_paused(struct store *store, char *const *names, int64_t pause_ms,
                      struct error *error)
{
    return queue_pipeline_run(store, names,
                              &(struct queue_pipeline){ask_to_pause, 1, .owner = &pause_ms}, error);
}

/* Running jobs are stopped first, as the rest may take long. */
static int follow_up_clearing(const struct store_queue *queue, const redisReply *reply,
                              const struct deletion_listener *listener, struct error *error)
{
    static const enum queue_key places[] = {KEY_RESERVED, KEY_DELAYED, KEY_READY};
    bool had_running = reply_integer(reply_at(reply_at(reply_at(reply, 0), 0), 0)) > 0;
    int status =
        had_running ? fleet_give_order(queue->store, FLEET_RECHECK, &(int64_t){0}, error) : 0;

    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const redisReply *php_objects = reply_at(reply_at(reply_at(reply, 0), i), 2);

        for (size_t j = 0; j < reply_count(php_objects); j++)
            jobs_report_deleted(listener, queue, places[i], reply_span(reply_at(php_objects, j)));
    }
    return status < 0 ? -1 : job_keys_clean_up(queue, reply_at(reply, 1), 0, error);
}

int queue_clear(const struct store_queue *queue, int64_t expected, int64_t *deleted,
                const struct deletion_listener *listener, struct error *error)
{
    int64_t deleted_from[LAST_PLACE] = {0}; /* each place */

    for (bool has_more = true; has_more;) {
        redisReply *reply =
            redis_call(queue->store->redis, store_script(&script_clear, queue), error);
        if (!reply)
            return -1;

        has_more = false;
        for (size_t i = 0; i < COUNT_OF(deleted_from); i++) {
            const redisReply *place = reply_at(reply_at(reply, 0), i);
            int64_t count = reply_integer(reply_at(place, 0));

            *deleted += count;
            deleted_from[i] += count;
            has_more |= reply_integer(reply_at(place, 1)) > 0 && deleted_from[i] <= expected;
        }
        int status = follow_up_clearing(queue, reply, listener, error);
        freeReplyObject(reply);
        if (status < 0)
            return -1;
    }
    if (groups_update(queue, UPDATE_AND_AUDIT, error) < 0)
        return -1;
    return queue_scan_run(queue, &(struct queue_scan){&script_flow_clear, .start = FIRST_PLACE},
                          error);
}
