#include "worker/fetch/kept_slots.h"

#include "base/clock.h"

#include <stdlib.h>

struct kept_slots *kept_slots_new(size_t per_queue, const struct queue_view *views, size_t count,
                                  redis_wake_callback *on_woken, void *owner)
{
    struct kept_slots *kept = allocate(1, sizeof *kept + count * sizeof *kept->queues);

    *kept = (struct kept_slots){per_queue, per_queue * count, views, count};
    for (size_t i = 0; i < count; i++)
        kept->queues[i].waiter =
            redis_waiter_new(views[i].leases->holder->store->redis, on_woken, owner);
    return kept;
}

void kept_slots_close(struct kept_slots *kept)
{
    for (size_t i = 0; kept && i < kept->count; i++) {
        redis_waiter_free(kept->queues[i].waiter);
        kept->queues[i].waiter = NULL;
    }
}

void kept_slots_free(struct kept_slots *kept)
{
    kept_slots_close(kept);
    free(kept);
}

static size_t unused_by(const struct kept_slots *kept, size_t index)
{
    size_t used = kept->queues[index].used;
    return used < kept->per_queue ? kept->per_queue - used : 0;
}

void kept_slots_count(struct kept_slots *kept, size_t index, int64_t change)
{
    kept->unused -= unused_by(kept, index);
    kept->queues[index].used = (size_t)((int64_t)kept->queues[index].used + change);
    kept->unused += unused_by(kept, index);
}

size_t kept_slots_wanted(const struct kept_slots *kept, size_t index)
{
    const struct queue_view *view = &kept->views[index];
    bool may_have_jobs = view_backlog(view) > 0 || (view->was_woken && view->polls_in_flight == 0);

    return may_have_jobs && view_is_usable(view) ? unused_by(kept, index) : 0;
}

size_t kept_slots_demand(const struct kept_slots *kept, size_t free_count)
{
    int64_t demand = (int64_t)kept->unused;

    for (size_t i = 0; i < kept->count; i++)
        if (view_is_usable(&kept->views[i]))
            demand += larger(0, view_backlog(&kept->views[i]) - (int64_t)unused_by(kept, i));
    return (size_t)smaller(demand, (int64_t)free_count);
}

void kept_slots_wait(const struct kept_slots *kept, size_t free_count)
{
    for (size_t i = 0; free_count > 0 && i < kept->count; i++) {
        const struct queue_view *view = &kept->views[i];
        const char *key = view_key(view, KEY_NOTIFY);

        if ((unused_by(kept, i) > 0 || free_count > kept->unused) && !view->is_skipped &&
            view->polls_in_flight == 0 && view_backlog(view) == 0)
            redis_waiter_arm(kept->queues[i].waiter, &key, 1);
    }
}
