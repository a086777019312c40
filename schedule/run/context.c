#include "schedule/run/context.h"

#include "base/clock.h"
#include "schedule/run/task_history.h"

int site_connect(struct site *site, struct error *error)
{
    return redis_connect_and_wait(site->store->redis, error);
}

void site_settle(struct site *site)
{
    int64_t deadline_ms = monotonic_ms() + LOCK_LEASE_MS;

    while (site->lock_count > 0 ||
           (!journal_is_empty(site->journal) && monotonic_ms() < deadline_ms))
        event_base_loop(site->base, EVLOOP_ONCE);
}
