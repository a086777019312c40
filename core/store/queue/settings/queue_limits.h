/* How fast, and how many at once, the jobs of a queue or of a group may run. */
#pragma once

#include <stdint.h>

/* Across all workers. 0 is no limit. */
struct queue_limits {
    int64_t rate; /* how many jobs may start in any `period_ms` */
    int64_t period_ms;
    int64_t concurrency;
};
