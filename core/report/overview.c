#include "core/report/overview.h"

#include "core/store/fleet/fleet.h"
#include "core/store/queue/jobs.h"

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

static int hear(void *owner, const struct store_queue *queue, redisReply *const *replies,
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
    const struct queue_pipeline survey = {ask, QUESTION_COUNT, hear, overview, &overview->left_out};
    size_t count = 0;

    while (names[count])
        count++;
    *overview = (struct overview){.queues = allocate(count, sizeof *overview->queues)};
    if (stats_read_clock(store, names, &overview->now_ms, error) < 0)
        return -1;
    return queue_pipeline_run(store, names, &survey, error);
}

/* The overview's queues, sorted for bsearch, as a worker may serve a thousand. */
struct queue_index {
    struct overview *overview;
    struct key_space space;
    struct entry {
        struct span name;
        struct queue_overview *queue;
        int64_t last_worker; /* whose list may name it twice */
    } * entries;
};

static int compare_entries(const void *a, const void *b)
{
    struct span first = ((const struct entry *)a)->name, second = ((const struct entry *)b)->name;

    if (first.size != second.size)
        return first.size < second.size ? -1 : 1;
    return memcmp(first.data, second.data, first.size);
}

static void count_as_serving(const struct queue_index *index, struct span queues)
{
    const struct overview *overview = index->overview;

    for (struct span name; span_split(&queues, ',', &name);) {
        name = queue_canonical_name(&index->space, span_trim(name));
        struct entry *entry = bsearch(&(struct entry){.name = name}, index->entries,
                                      overview->queue_count, sizeof *entry, compare_entries);
        if (entry && entry->last_worker != overview->worker_count) {
            entry->last_worker = overview->worker_count;
            entry->queue->worker_count++;
        }
    }
}

static void add_worker(void *owner, const struct fleet_worker *worker)
{
    const struct queue_index *index = owner;
    struct overview *overview = index->overview;
    const struct worker_status *worker_status = &worker->worker_status;

    overview->silent_count += worker->is_silent;
    if (worker->is_silent)
        return;
    overview->worker_count++;
    overview->slot_count += worker_status->concurrency;
    overview->busy_count += worker_status->busy;
    overview->memory_bytes += worker_status->memory_bytes;
    count_as_serving(index, worker_status->queues);
}

static int add_workers(struct store *store, struct overview *overview, struct error *error)
{
    struct queue_index index = {overview, store_key_space(store),
                                allocate(overview->queue_count, sizeof *index.entries)};

    for (size_t i = 0; i < overview->queue_count; i++)
        index.entries[i] =
            (struct entry){queue_canonical_name(&index.space, span_of(overview->queues[i].name)),
                           &overview->queues[i], 0};
    qsort(index.entries, overview->queue_count, sizeof *index.entries, compare_entries);

    int status = fleet_walk(store, add_worker, &index, error);
    free(index.entries);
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
