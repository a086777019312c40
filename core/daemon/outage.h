/* Logs trouble with Redis once, not on every retry, and logs its end. A zeroed one is ready. */
#pragma once

#include "core/lease/lease_timing.h"
#include "core/redis/connection/request.h"

struct outage {
    bool is_unreachable;
    struct error logged; /* the last */

    /* Several shards or sentinels may fail by turns. */
    struct {
        uint64_t digest;
        int64_t reminder_ms;
    } recent[8];
    size_t logged_count;
};

/* Returns whether the request was answered. */
bool outage_note(struct outage *outage, const struct redis_result *result);
