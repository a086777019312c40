#include "core/store/queue/stats.h"

#include "base/clock.h"
#include "core/store/queue/queue_pipeline.h"
#include "lua/scripts.h"

const int64_t stats_bounds_ms[STATS_BOUND_COUNT] = {
    5, 25, 100, 250, 1000, 2500, 10000, 30000, 60000, 300000, 900000, 3600000,
};

const char *const stats_range_names[STATS_RANGE_COUNT + 1] = {"10m", "2h", "1d", "7d"};

static const struct ring {
    int64_t step_s;
    int64_t size;
} rings[STATS_RANGE_COUNT] = {{5, 120}, {60, 120}, {900, 96}, {7200, 84}};

enum {
    RECENT_POINTS = 12,
    /* A row is the longest times, then the other numbers that a series keeps, then histograms. */
    MAXIMA = STATS_MEASURE_COUNT,
    SERIES_COLUMNS = MAXIMA + STATS_OUTCOME_COUNT + 2 * STATS_MEASURE_COUNT,
    COLUMNS = SERIES_COLUMNS + STATS_MEASURE_COUNT * STATS_BOUND_COUNT,
};

static void list_columns(struct stats *stats, int64_t *columns[COLUMNS])
{
    for (size_t i = 0; i < STATS_MEASURE_COUNT; i++)
        *columns++ = &stats->times[i].longest_ms;
    for (size_t i = 0; i < STATS_OUTCOME_COUNT; i++)
        *columns++ = &stats->outcomes[i];
    for (size_t i = 0; i < STATS_MEASURE_COUNT; i++) {
        *columns++ = &stats->times[i].count;
        *columns++ = &stats->times[i].sum_ms;
    }
    for (size_t i = 0; i < STATS_MEASURE_COUNT; i++)
        for (size_t bound = 0; bound < STATS_BOUND_COUNT; bound++)
            *columns++ = &stats->times[i].bounded[bound];
}

static void add_row(struct stats *stats, struct span row)
{
    int64_t *columns[COLUMNS];
    struct span word;
    int64_t value;

    list_columns(stats, columns);
    for (size_t i = 0; i < COLUMNS && span_split(&row, ' ', &word); i++)
        if (span_to_count(word, &value))
            *columns[i] = i < MAXIMA ? larger(*columns[i], value)
                                     : smaller(*columns[i], INT64_MAX - value) + value;
}

void stats_add_time(struct stats_times *times, int64_t ms)
{
    size_t bound = 0;

    while (bound < STATS_BOUND_COUNT && ms > stats_bounds_ms[bound])
        bound++;
    if (bound < STATS_BOUND_COUNT)
        times->bounded[bound]++;
    times->count++;
    times->sum_ms += ms;
    times->longest_ms = larger(times->longest_ms, ms);
}

struct redis_request *stats_recording(const struct store_queue *queue, const struct stats *stats)
{
    struct redis_request *request = store_script(&script_stats_add, queue);
    struct stats copy = *stats;
    struct buffer row = {0};
    int64_t *columns[COLUMNS];

    list_columns(&copy, columns);
    for (size_t i = 0; i < COLUMNS; i++) {
        buffer_add_integer(&row, *columns[i]);
        buffer_add_byte(&row, ' ');
    }
    stats_add_add_args(request, .row = buffer_span(&row), .maxima = MAXIMA,
                       .ring_columns = SERIES_COLUMNS,
                       .kept_seconds = STATS_KEPT_DAYS * INT64_C(86400));
    for (enum stats_range range = 0; range < STATS_RANGE_COUNT; range++)
        stats_add_add_repeated(request, .step_seconds = rings[range].step_s,
                               .size = rings[range].size);
    buffer_free(&row);
    return request;
}

int stats_read_clock(struct store *store, char *const *names, int64_t *now_ms, struct error *error)
{
    *now_ms = unix_ms();
    if (!*names)
        return 0;

    struct store_queue *queue = store_queue_new(store, *names);
    struct redis_request *request = store_script(&script_time, queue);
    store_queue_free(queue);
    return store_call_for_integer(store, request, now_ms, error);
}

/* Some steps of a ring, counted from the Unix epoch. lua/queue/stats_add.lua has their fields. */
struct window {
    const struct ring *ring;
    int64_t first;
    int64_t count;
};

static struct window latest_steps(enum stats_range range, int64_t count, int64_t now_ms)
{
    return (struct window){&rings[range], now_ms / 1000 / rings[range].step_s - count + 1, count};
}

/* The reply has a field for each step, then the totals. A script would cost ten times as much. */
static struct redis_request *window_request(const struct store_queue *queue, struct window window)
{
    struct redis_request *request = redis_command("HMGET");
    redis_add_key(request, queue->keys[KEY_STATS]);
    struct buffer field = {0};

    for (int64_t step = window.first; step < window.first + window.count; step++) {
        buffer_clear(&field);
        buffer_add_integer(&field, window.ring->step_s);
        buffer_add_byte(&field, ':');
        buffer_add_integer(&field, step % window.ring->size);
        redis_add(request, buffer_span(&field));
    }
    redis_add(request, SPAN("totals"));
    buffer_free(&field);
    return request;
}

/* The field may be left from another turn of the ring. */
static void add_step(struct stats *stats, const redisReply *reply, struct window window,
                     size_t index)
{
    struct span row = reply_span(reply_at(reply, index)), word;
    int64_t step;

    if (span_split(&row, ' ', &word) && span_to_count(word, &step) &&
        step == window.first + (int64_t)index)
        add_row(stats, row);
}

struct reading {
    struct window window;
    struct stats *points;
};

static void ask_for_series(void *owner, const struct store_queue *queue,
                           struct redis_request **requests)
{
    *requests = window_request(queue, ((const struct reading *)owner)->window);
}

static int hear_series(void *owner, UNUSED const struct store_queue *queue,
                       redisReply *const *replies, UNUSED struct error *error)
{
    const struct reading *reading = owner;

    for (size_t i = 0; i < (size_t)reading->window.count; i++)
        add_step(&reading->points[i], *replies, reading->window, i);
    return 0;
}

int stats_read_series(struct store *store, char *const *names, enum stats_range range,
                      struct stats_series *series, struct error *error)
{
    *series = (struct stats_series){.step_ms = rings[range].step_s * 1000,
                                    .count = (size_t)rings[range].size};
    if (stats_read_clock(store, names, &series->now_ms, error) < 0)
        return -1;

    struct reading reading = {latest_steps(range, rings[range].size, series->now_ms),
                              series->points};
    const struct queue_pipeline pipeline = {ask_for_series, 1, hear_series, .owner = &reading};
    series->first_ms = reading.window.first * series->step_ms;
    return queue_pipeline_run(store, names, &pipeline, error);
}

struct redis_request *stats_summary_request(const struct store_queue *queue, int64_t now_ms)
{
    return window_request(queue, latest_steps(STATS_TEN_MINUTES, RECENT_POINTS, now_ms));
}

struct stats_summary stats_summary_read(const redisReply *reply, int64_t now_ms)
{
    struct window window = latest_steps(STATS_TEN_MINUTES, RECENT_POINTS, now_ms);
    struct stats_summary summary = {.recent_ms =
                                        now_ms - window.first * window.ring->step_s * 1000};

    for (size_t i = 0; i < RECENT_POINTS; i++)
        add_step(&summary.recent, reply, window, i);
    add_row(&summary.totals, reply_span(reply_at(reply, RECENT_POINTS)));
    return summary;
}

double stats_rate(const struct stats_summary *summary, enum stats_outcome outcome)
{
    return (double)summary->recent.outcomes[outcome] * 1000 / (double)summary->recent_ms;
}
