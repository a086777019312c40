/* Counts a pool's free slots, and gets handlers and jobs for them. */
#pragma once

#include "worker/config/settings.h"
#include "worker/fetch/fetcher.h"
#include "worker/run/runner.h"

struct slots {
    const struct pool_settings *settings;
    size_t busy_count;     /* jobs that are running, or about to */
    size_t occupied_count; /* slots that its predecessor still uses */
    int64_t done_count;    /* towards --max-jobs */
    int64_t *rest_ends_ms; /* a ring, of the slots that --rest keeps empty */
    size_t rest_first;
    size_t rest_count;
    struct timer *wake; /* for a rest to end, or for the log to catch up */
};

void slots_release(struct slots *slots, bool has_run);

/* `stuck_count` slots wait for Redis to take a verdict. If `is_held`, it polls but takes no job. */
void slots_fill(struct slots *slots, struct runner *runner, struct fetcher *fetcher,
                size_t stuck_count, bool is_held);
