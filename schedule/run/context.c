#include "schedule/run/context.h"

void context_flush(struct context *context)
{
    int64_t deadline_ms = monotonic_ms() + LOCK_LEASE_MS;

    while (context->lock_count > 0 ||
           (!history_is_empty(context->history) && monotonic_ms() < deadline_ms))
        event_base_loop(context->base, EVLOOP_ONCE);
    children_wait(&context->children);
}
