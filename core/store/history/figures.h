/* What some attempts came to: their outcomes, and how their times are spread. */
#pragma once

#include "core/store/queue/stats.h"

enum {
    /* One for each millisecond up to 10, then 13 for each power of ten, up to 11 days. */
    FIGURES_BUCKET_COUNT = 11 + 13 * 8
};

struct figures_times {
    int64_t sum_ms;
    int64_t buckets[FIGURES_BUCKET_COUNT];
};

struct figures {
    int64_t outcomes[STATS_OUTCOME_COUNT];
    struct figures_times times[STATS_MEASURE_COUNT];
};

void figures_add_time(struct figures_times *times, int64_t ms);

/* Adds `other`, or with a `sign` of -1 takes it away. */
void figures_merge(struct figures *figures, const struct figures *other, int sign);

int64_t figures_attempt_count(const struct figures *figures);

/* The time that so many in a hundred do not pass, to within about a tenth. -1 if there is none. */
int64_t figures_percentile(const struct figures_times *times, int percent);

/* In the coarser buckets of a queue's histogram. The longest time is not known. */
struct stats_times figures_coarse_times(const struct figures_times *times);

/* As a row of lua/history/names_add.lua. Reading adds to what `figures` holds. */
void figures_write_row(struct buffer *out, const struct figures *figures);
void figures_read_row(struct figures *figures, struct span row);
