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
    const struct glance *glance = owner;

    requests[COUNTS] = queue_counts_request(queue);
    requests[OLDEST_WAIT] = jobs_oldest_wait_request(queue);
    requests[STATS] = stats_summary_request(queue, glance->now_ms);
}

static int hear(void *owner, const struct store_queue *queue, redisReply *const *replies,
                UNUSED struct error *error)
{
    struct glance *glance = owner;

    glance->queues[glance->queue_count++] = (struct queue_glance){
        .name = text_copy(queue->name),
        .counts = queue_counts_read(replies[COUNTS]),
        .oldest_wait_ms = jobs_oldest_wait_read(replies[OLDEST_WAIT]),
        .stats = stats_summary_read(replies[STATS], glance->now_ms),
    };
    return 0;
}

int glance_at_queues(struct store *store, char *const *names, struct glance *glance,
                     struct error *error)
{
    const struct queue_pipeline survey = {ask, QUESTION_COUNT, hear, glance, &glance->left_out};
    size_t count = 0;

    while (names[count])
        count++;
    *glance = (struct glance){.queues = allocate(count, sizeof *glance->queues)};
    if (stats_read_clock(store, names, &glance->now_ms, error) < 0)
        return -1;
    return queue_pipeline_run(store, names, &survey, error);
}

/* The glance's queues, sorted for bsearch, as a worker may serve a thousand. */
struct roll {
    struct glance *glance;
    struct key_space space;
    struct entry {
        struct span name;
        struct queue_glance *queue;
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

static void count_as_serving(const struct roll *roll, struct span queues)
{
    const struct glance *glance = roll->glance;

    for (struct span name; span_split(&queues, ',', &name);) {
        name = queue_canonical_name(&roll->space, span_trim(name));
        struct entry *entry = bsearch(&(struct entry){.name = name}, roll->entries,
                                      glance->queue_count, sizeof *entry, compare_entries);
        if (entry && entry->last_worker != glance->worker_count) {
            entry->last_worker = glance->worker_count;
            entry->queue->worker_count++;
        }
    }
}

static void add_worker(void *owner, const struct fleet_worker *worker)
{
    const struct roll *roll = owner;
    struct glance *glance = roll->glance;
    const struct worker_status *worker_status = &worker->worker_status;

    glance->silent_count += worker->is_silent;
    if (worker->is_silent)
        return;
    glance->worker_count++;
    glance->slot_count += worker_status->concurrency;
    glance->busy_count += worker_status->busy;
    glance->memory_bytes += worker_status->memory_bytes;
    count_as_serving(roll, worker_status->queues);
}

static int add_workers(struct store *store, struct glance *glance, struct error *error)
{
    struct roll roll = {glance, store_key_space(store),
                        allocate(glance->queue_count, sizeof *roll.entries)};

    for (size_t i = 0; i < glance->queue_count; i++)
        roll.entries[i] =
            (struct entry){queue_canonical_name(&roll.space, span_of(glance->queues[i].name)),
                           &glance->queues[i], 0};
    qsort(roll.entries, glance->queue_count, sizeof *roll.entries, compare_entries);

    int status = fleet_walk(store, add_worker, &roll, error);
    free(roll.entries);
    return status;
}

int glance_take(struct store *store, char *const *names, struct glance *glance, struct error *error)
{
    struct fleet_orders orders;

    if (glance_at_queues(store, names, glance, error) < 0 ||
        add_workers(store, glance, error) < 0 || fleet_get_orders(store, &orders, error) < 0)
        return -1;
    glance->is_down = orders.down != 0;
    return 0;
}

int glance_check(const struct glance *glance, struct error *error)
{
    if (!glance->left_out.status)
        return 0;
    *error = glance->left_out;
    return -1;
}

void glance_free(struct glance *glance)
{
    for (size_t i = 0; i < glance->queue_count; i++)
        free(glance->queues[i].name);
    free(glance->queues);
}
