#include "core/report/overview.h"

#include "core/store/fleet/fleet.h"
#include "core/store/queue/jobs/jobs.h"
#include "proto/json/json.h"

#include <stdlib.h>

enum question {
    COUNTS,
    OLDEST_WAIT,
    STATS,
    LAPSED,
    BULKY_LAPSED,
    QUESTION_COUNT,
};

static void ask(void *owner, const struct store_queue *queue, struct redis_request **requests)
{
    const struct overview *overview = owner;

    requests[COUNTS] = queue_counts_request(queue);
    requests[OLDEST_WAIT] = jobs_oldest_wait_request(queue);
    requests[STATS] = stats_summary_request(queue, overview->now_ms);
    requests[LAPSED] = jobs_lapsed_request(queue, KEY_RESERVED, overview->now_ms);
    requests[BULKY_LAPSED] = jobs_lapsed_request(queue, KEY_RENEWALS, overview->now_ms);
}

static int add_queue(void *owner, const struct store_queue *queue, redisReply *const *replies,
                     UNUSED struct error *error)
{
    struct overview *overview = owner;
    struct queue_counts counts = queue_counts_read(replies[COUNTS]);
    int64_t lapsed = reply_integer(replies[LAPSED]) + reply_integer(replies[BULKY_LAPSED]);

    overview->queues[overview->queue_count++] = (struct queue_overview){
        .name = text_copy(queue->name),
        .counts = counts,
        .lapsed = smaller(lapsed, counts.reserved),
        .oldest_wait_ms = jobs_oldest_wait_read(replies[OLDEST_WAIT]),
        .stats = stats_summary_read(replies[STATS], overview->now_ms),
    };
    return 0;
}

int overview_read_queues(struct store *store, char *const *names, struct overview *overview,
                         struct error *error)
{
    const struct queue_pipeline pipeline = {ask, QUESTION_COUNT, add_queue, overview,
                                            &overview->left_out};
    size_t count = 0;

    while (names[count])
        count++;
    *overview = (struct overview){.queues = allocate(count, sizeof *overview->queues)};
    if (stats_read_clock(store, names, &overview->now_ms, error) < 0)
        return -1;
    return queue_pipeline_run(store, names, &pipeline, error);
}

struct worker_tally {
    struct overview *overview;
    struct key_space space;
    /* From canonical names to counts; hashed, as there may be thousands. */
    json_t *serving;
    json_t *busy;
};

static void count_worker(json_t *by_queue, const struct key_space *space, struct span queues)
{
    json_t *counted = json_object(); /* the list may name a queue twice */

    for (struct span name; span_split(&queues, ',', &name);) {
        char *key = span_copy(queue_canonical_name(space, span_trim(name)));
        int64_t earlier = json_integer_value(json_object_get(by_queue, key));

        json_object_set_new_nocheck(counted, key, json_integer(earlier + 1));
        free(key);
    }
    json_object_update(by_queue, counted);
    json_decref(counted);
}

static void add_worker(void *owner, const struct fleet_worker *worker)
{
    const struct worker_tally *tally = owner;
    struct overview *overview = tally->overview;
    const struct worker_status *worker_status = &worker->worker_status;

    overview->silent_count += worker->is_silent;
    if (worker->is_silent)
        return;
    overview->worker_count++;
    overview->slot_count += worker_status->concurrency;
    overview->busy_count += worker_status->busy;
    overview->memory_bytes += worker_status->memory_bytes;
    overview->busy_worker_count += worker_status->busy > 0;
    count_worker(tally->serving, &tally->space, worker_status->queues);

    struct buffer busy_queues = {0};
    for (size_t i = 0; i < worker_status->job_count; i++)
        buffer_printf(&busy_queues, "%.*s,", SPAN_ARGS(worker_status->jobs[i].queue));
    count_worker(tally->busy, &tally->space, buffer_span(&busy_queues));
    buffer_free(&busy_queues);
}

static int add_workers(struct store *store, struct overview *overview, struct error *error)
{
    struct worker_tally tally = {overview, store_key_space(store), json_object(), json_object()};
    int status = fleet_walk(store, add_worker, &tally, error);

    for (size_t i = 0; i < overview->queue_count; i++) {
        struct queue_overview *queue = &overview->queues[i];
        char *key = span_copy(queue_canonical_name(&tally.space, span_of(queue->name)));

        queue->worker_count = json_integer_value(json_object_get(tally.serving, key));
        queue->busy_worker_count = json_integer_value(json_object_get(tally.busy, key));
        free(key);
    }
    json_decref(tally.serving);
    json_decref(tally.busy);
    return status;
}

int overview_read(struct store *store, char *const *names, struct overview *overview,
                  struct error *error)
{
    struct fleet_orders orders;

    if (overview_read_queues(store, names, overview, error) < 0 ||
        add_workers(store, overview, error) < 0 || fleet_get_orders(store, &orders, error) < 0)
        return -1;
    overview->is_down = orders.down != 0;
    return 0;
}

struct served_queues {
    struct key_space space;
    json_t *names; /* as keys */
};

static void note_served(void *owner, const struct fleet_worker *worker)
{
    struct served_queues *served = owner;

    if (!worker->is_silent)
        count_worker(served->names, &served->space, worker->worker_status.queues);
}

int overview_add_served_queues(struct store *store, char ***names, struct error *error)
{
    struct served_queues served = {store_key_space(store), json_object()};
    int status = fleet_walk(store, note_served, &served, error);
    size_t count = 0;
    const char *name;
    const json_t *workers;

    for (; (*names)[count]; count++) {
        struct span known = queue_canonical_name(&served.space, span_of((*names)[count]));
        json_object_deln(served.names, known.data, known.size);
    }
    *names = reallocate(*names, count + json_object_size(served.names) + 1, sizeof **names);
    json_object_foreach (served.names, name, workers)
        if (!queue_name_problem(span_of(name)))
            (*names)[count++] = text_copy(name);
    (*names)[count] = NULL;
    qsort(*names, count, sizeof **names, texts_compare);
    json_decref(served.names);
    return status;
}

int overview_check(const struct overview *overview, struct error *error)
{
    if (!overview->left_out.status)
        return 0;
    *error = overview->left_out;
    return -1;
}

void overview_free(struct overview *overview)
{
    for (size_t i = 0; i < overview->queue_count; i++)
        free(overview->queues[i].name);
    free(overview->queues);
}
