#include "worker/fetch/plan.h"

#include "base/clock.h"

#include <math.h>

static bool has_jobs(const struct plan_input *queue)
{
    return queue->is_usable && queue->backlog > 0;
}

/* The queue that is furthest behind its share goes first. An empty one saves up no share. */
static void sort_by_debt(struct plan_input *queues, size_t *order, size_t count)
{
    double least = INFINITY;
    double most = 0;

    for (size_t i = 0; i < count; i++) {
        if (has_jobs(&queues[i]) && queues[i].served < least)
            least = queues[i].served;
        most = queues[i].served > most ? queues[i].served : most;
    }
    for (size_t i = 0; i < count; i++)
        if (!has_jobs(&queues[i]) && queues[i].served < least)
            queues[i].served = least < most ? least : most;

    for (size_t i = 1; i < count; i++) {
        size_t moved = order[i];
        size_t at = i;
        for (; at > 0 && queues[order[at - 1]].served > queues[moved].served; at--)
            order[at] = order[at - 1];
        order[at] = moved;
    }
}

static size_t quota_of(const struct plan_input *queue, int64_t busy_weight, size_t wanted)
{
    if (queue->weight == 0)
        return wanted;
    double total = (double)busy_weight + (has_jobs(queue) ? 0 : (double)queue->weight);
    double share = (double)wanted * (double)queue->weight / total;
    size_t whole = (size_t)share;
    return whole + ((double)whole < share);
}

void plan_make(struct plan_input *queues, size_t *order, size_t count, size_t wanted,
               struct plan *plan)
{
    const struct plan_input *leader = NULL;
    int64_t busy_weight = 0;

    if (queues->weight > 0)
        sort_by_debt(queues, order, count);
    for (size_t i = 0; i < count; i++) {
        const struct plan_input *queue = &queues[order[i]];
        busy_weight += has_jobs(queue) ? queue->weight : 0;
        if (!leader && queue->is_usable && queue->is_awaited)
            wanted = 0;
        if (!leader && queue->is_usable && (queue->needs_poll || (wanted > 0 && has_jobs(queue))))
            leader = queue;
    }

    int64_t unmet = (int64_t)wanted;
    size_t quotas = 0;
    plan->wanted = wanted;
    plan->count = 0;
    for (size_t i = 0; leader && i < count && plan->count < MAX_QUEUES_PER_CALL; i++) {
        const struct plan_input *queue = &queues[order[i]];
        bool is_wanted = queue->needs_poll || (unmet > 0 && queue->backlog > 0);
        if (!queue->is_usable)
            continue;
        if (queue->group != leader->group && (is_wanted || (queue->is_awaited && quotas > 0))) {
            /* It is that queue's turn before any that follow, in a call of its own. */
            plan->wanted = quotas < wanted ? quotas : wanted;
            return;
        }
        if (queue->group != leader->group || !(is_wanted || (unmet > 0 && queue->may_be_seen)))
            continue;

        size_t quota = quota_of(queue, busy_weight, wanted);
        int64_t expected = smaller(smaller(queue->backlog, (int64_t)quota), unmet);
        plan->steps[plan->count++] = (struct plan_step){order[i], quota, expected};
        unmet -= expected;
        quotas += quota;
    }
}
