/* The waits between a job's attempts: a list, or a range that doubles and has jitter. */
#pragma once

#include "base/units.h"

/* A zeroed one was not given. */
struct backoff {
    struct number_list list_ms;
    int64_t first_ms; /* of a range; else 0 */
    int64_t last_ms;
};

static inline bool backoff_is_range(const struct backoff *backoff)
{
    return backoff->first_ms > 0;
}

size_t backoff_count(const struct backoff *backoff);

/* Without jitter. The last wait stands for all beyond it, and none gives 0. */
int64_t backoff_at(const struct backoff *backoff, size_t index);

/* A random wait near `ms`, and within the range that it is from. */
int64_t backoff_jitter(int64_t ms, int64_t first_ms, int64_t last_ms);
