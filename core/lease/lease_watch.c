#include "core/lease/lease_watch.h"

#include "proto/script.h"

enum {
    /* Between replies that are further apart, we may have missed an outage. */
    MAX_GAP_MS = LEASE_WATCH_INTERVAL_MS + CONNECT_MS,
    /* A reply that is this much slower than the last shows that owners were kept waiting too. */
    STALL_MS = MIN_REDIS_TIMEOUT_MS / 2,
    /* A smaller step of the clock shortens no lease by enough to matter. */
};

/* The server read its clock at some moment between `sent_ms` and `now_ms`. */
static bool note_clock(struct lease_watch *watch, int64_t sent_ms, int64_t now_ms,
                       int64_t server_ms)
{
    bool is_first = watch->clock_since_ms == 0;
    bool has_stepped = !is_first && server_ms - now_ms > watch->max_offset_ms + MIN_CLOCK_STEP_MS;

    if (is_first || has_stepped)
        watch->clock_since_ms = now_ms;
    watch->max_offset_ms = server_ms - sent_ms;
    return has_stepped;
}

bool lease_watch_note(struct lease_watch *watch, int64_t sent_ms, int64_t now_ms, int64_t server_ms)
{
    int64_t stall_ms = now_ms - sent_ms - watch->round_trip_ms;

    /* Only an owner whose timeout is shorter than the stall has had to connect again. */
    if (watch->replied_ms == 0 || now_ms - watch->replied_ms > MAX_GAP_MS)
        watch->contact_since_ms = now_ms;
    else if (stall_ms > STALL_MS)
        watch->stall_over_ms = larger(watch->stall_over_ms, now_ms + 2 * stall_ms);
    watch->replied_ms = now_ms;
    watch->round_trip_ms = now_ms - sent_ms;
    return server_ms > 0 && note_clock(watch, sent_ms, now_ms, server_ms);
}

int64_t lease_watch_expected_ms(const struct lease_watch *watch, int64_t now_ms)
{
    return watch->clock_since_ms ? larger(0, now_ms + watch->max_offset_ms) : 0;
}

void lease_watch_note_failure(struct lease_watch *watch)
{
    watch->replied_ms = 0;
}

int64_t lease_watch_takeover_ms(const struct lease_watch *watch, int64_t connected_ms,
                                int64_t lease_ms)
{
    if (connected_ms == NEVER || watch->clock_since_ms == 0)
        return NEVER;

    int64_t contact_ms = larger(connected_ms, watch->contact_since_ms);
    if (lease_ms == 0)
        return larger(watch->stall_over_ms, contact_ms + CONNECT_MS);
    return larger(watch->stall_over_ms,
                  larger(contact_ms + lease_reconnect_ms(lease_ms),
                         watch->clock_since_ms + lease_max_silence_ms(lease_ms)));
}

/* A longer lease is never abandoned sooner, so this can bisect. */
int64_t lease_watch_max_abandoned_ms(const struct lease_watch *watch, int64_t connected_ms)
{
    int64_t abandoned_ms = -1;

    for (int64_t step = INT64_C(1) << 48; step > 0; step /= 2)
        if (lease_watch_takeover_ms(watch, connected_ms, abandoned_ms + step) <= watch->replied_ms)
            abandoned_ms += step;
    return abandoned_ms;
}
