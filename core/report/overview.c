#include "core/report/overview.h"

#include "core/store/fleet/fleet.h"
#include "core/store/queue/jobs.h"
#include "proto/json.h"

#include <stdlib.h>

enum question {
    COUNTS,
    OLDEST_WAIT,
    STATS,
    QUESTION_COUNT,
};

static void ask(void *owner, const struct store_queue *queue, struct redis_request **requests)
{
    const struct overview *overview = owner;

    requests[COUNTS] = queue_counts_request(queue);
    requests[OLDEST_WAIT] = jobs_oldest_wait_request(queue);
    requests[STATS] = stats_summary_request(queue, overview->now_ms);
}

static int add_queue(void *owner, const struct store_queue *queue, redisReply *const *replies,
                     UNUSED struct error *error)
{
    struct overview *overview = owner;

    overview->queues[overview->queue_count++] = (struct queue_overview){
        .name = text_copy(queue->name),
        .counts = queue_counts_read(replies[COUNTS]),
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
    json_t *by_queue; /* from canonical names to counts; hashed, as there may be thousands */
};

static void count_as_serving(const struct worker_tally *tally, struct span queues)
{
    json_t *counted = json_object(); /* the list may name a queue twice */

    for (struct span name; span_split(&queues, ',', &name);) {
        char *key = span_copy(queue_canonical_name(&tally->space, span_trim(name)));
        int64_t earlier = json_integer_value(json_object_get(tally->by_queue, key));

        json_object_set_new_nocheck(counted, key, json_integer(earlier + 1));
        free(key);
    }
    json_object_update(tally->by_queue, counted);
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
    count_as_serving(tally, worker_status->queues);
}

static int add_workers(struct store *store, struct overview *overview, struct error *error)
{
    struct worker_tally tally = {overview, store_key_space(store), json_object()};
    int status = fleet_walk(store, add_worker, &tally, error);

    for (size_t i = 0; i < overview->queue_count; i++) {
        struct queue_overview *queue = &overview->queues[i];
        char *key = span_copy(queue_canonical_name(&tally.space, span_of(queue->name)));

        queue->worker_count = json_integer_value(json_object_get(tally.by_queue, key));
        free(key);
    }
    json_decref(tally.by_queue);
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
