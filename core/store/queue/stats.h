/*
 * What has happened on a queue: totals, and series at four resolutions. It all lives in one hash
 * of bounded size, which expires STATS_KEPT_DAYS after the last job.
 */
#pragma once

#include "core/store/store.h"

enum stats_outcome {
    STATS_DONE,
    STATS_RETRIED, /* the attempt failed, and another will follow */
    STATS_FAILED,
    STATS_RELEASED,
    STATS_OUTCOME_COUNT,
};

enum stats_measure {
    /* From payload_first_due_ms to the start of the first attempt. Later attempts have no wait. */
    STATS_WAIT,
    STATS_RUN, /* of every attempt */
    STATS_MEASURE_COUNT,
};

enum {
    STATS_KEPT_DAYS = 8,
    STATS_BOUND_COUNT = 12,
    STATS_MAX_POINTS = 120,
};

extern const int64_t stats_bounds_ms[STATS_BOUND_COUNT];

struct stats_times {
    int64_t count;
    int64_t sum_ms;
    int64_t longest_ms;
    /* Each time is under the first bound that it does not pass, if any. Not kept in a series. */
    int64_t bounded[STATS_BOUND_COUNT];
};

struct stats {
    int64_t outcomes[STATS_OUTCOME_COUNT];
    struct stats_times times[STATS_MEASURE_COUNT];
};

void stats_add_time(struct stats_times *times, int64_t ms);

/* A request that adds `stats` to the queue's totals, and to its series at the server's time. */
struct redis_request *stats_recording(const struct store_queue *queue, const struct stats *stats);

enum stats_range {
    STATS_TEN_MINUTES, /* in steps of 5 s */
    STATS_TWO_HOURS,
    STATS_DAY,
    STATS_WEEK,
    STATS_RANGE_COUNT,
};

/* "10m" and so on, and then NULL. */
extern const char *const stats_range_names[STATS_RANGE_COUNT + 1];

struct stats_series {
    int64_t now_ms;   /* by the server's clock; the last point is still filling */
    int64_t first_ms; /* when the first point starts */
    int64_t step_ms;
    size_t count;
    struct stats points[STATS_MAX_POINTS];
};

/* Each of these two runs the loop until it has its answer. `names` ends in NULL. */

/* The time by which series are kept: that of the first queue's server, or ours if there is none. */
int stats_read_clock(struct store *store, char *const *names, int64_t *now_ms, struct error *error);

/* The sum of the queues' series. */
int stats_read_series(struct store *store, char *const *names, enum stats_range range,
                      struct stats_series *series, struct error *error);

struct stats_summary {
    struct stats totals; /* these only grow, until they expire */
    struct stats recent; /* the last minute, or up to 5 s less */
    int64_t recent_ms;
};

/* `now_ms` is from stats_read_clock. */
struct redis_request *stats_summary_request(const struct store_queue *queue, int64_t now_ms);
struct stats_summary stats_summary_read(const redisReply *reply, int64_t now_ms);

/* How many attempts a second have lately ended this way. */
double stats_rate(const struct stats_summary *summary, enum stats_outcome outcome);
