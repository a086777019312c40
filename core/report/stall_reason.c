#include "core/report/stall_reason.h"

#include "base/units.h"
#include "core/store/fleet/fleet.h"
#include "core/store/queue/queues.h"

struct queue_workers {
    struct key_space space;
    const char *queue;
    bool is_present;
    bool is_working;
};

static void note_worker(void *owner, const struct fleet_worker *worker)
{
    struct queue_workers *workers = owner;
    const struct worker_status *worker_status = &worker->worker_status;

    if (!queue_is_listed(&workers->space, worker_status->queues, span_of(workers->queue)))
        return;
    workers->is_present = true;
    workers->is_working |= !worker->is_silent && worker_status->problem.size == 0 &&
                           span_equals(worker_status->state, SPAN("working"));
}

char *stall_reason_of(const struct store_queue *queue)
{
    const char *name = queue->name;
    struct queue_workers workers = {.space = store_key_space(queue->store), .queue = name};
    struct queue_counts counts;
    struct error ignored;

    if (queue_count(queue, &counts, &ignored) < 0 || counts.reserved > 0)
        return NULL;
    if (counts.resumes_in_ms > 0)
        return text_format("queue %s is paused for %s more", name,
                           duration_text(counts.resumes_in_ms).text);
    if (counts.is_paused)
        return text_format("queue %s is paused until `queue-ctl resume --queue=%s`", name, name);
    if (fleet_walk(queue->store, note_worker, &workers, &ignored) < 0 || workers.is_working)
        return NULL;
    if (workers.is_present)
        return text_format("no worker of queue %s is working: see `queue-ctl workers`", name);
    return text_format("no worker serves queue %s: start `queue-work --queue=%s`", name, name);
}
