#include "core/store/history/figures.h"

#define UP_TO_TEN 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10
#define DECADE(unit)                                                                               \
    INT64_C(12) * (unit), INT64_C(14) * (unit), INT64_C(17) * (unit), INT64_C(20) * (unit),        \
        INT64_C(25) * (unit), INT64_C(30) * (unit), INT64_C(36) * (unit), INT64_C(42) * (unit),    \
        INT64_C(50) * (unit), INT64_C(60) * (unit), INT64_C(75) * (unit), INT64_C(90) * (unit),    \
        INT64_C(100) * (unit)

/* The longest time of each bucket. All of stats_bounds_ms are among them. */
static const int64_t bounds_ms[FIGURES_BUCKET_COUNT] = {
    UP_TO_TEN,     DECADE(1),      DECADE(10),      DECADE(100),      DECADE(1000),
    DECADE(10000), DECADE(100000), DECADE(1000000), DECADE(10000000),
};

/* Rows in Redis have these numbers: the outcomes, then each measure's sum and buckets. */
enum {
    MEASURE_COLUMNS = 1 + FIGURES_BUCKET_COUNT,
    COLUMNS = STATS_OUTCOME_COUNT + STATS_MEASURE_COUNT * MEASURE_COLUMNS,
};

static int64_t *column_of(const struct figures *of, size_t column)
{
    struct figures *figures = (struct figures *)of;

    if (column < STATS_OUTCOME_COUNT)
        return &figures->outcomes[column];

    struct figures_times *times = &figures->times[(column - STATS_OUTCOME_COUNT) / MEASURE_COLUMNS];
    size_t index = (column - STATS_OUTCOME_COUNT) % MEASURE_COLUMNS;
    return index == 0 ? &times->sum_ms : &times->buckets[index - 1];
}

static size_t bucket_of(int64_t ms)
{
    size_t low = 0, high = FIGURES_BUCKET_COUNT - 1;

    if (ms <= 10)
        return (size_t)ms;
    while (low < high) {
        size_t middle = (low + high) / 2;

        if (ms > bounds_ms[middle])
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void figures_add_time(struct figures_times *times, int64_t ms)
{
    times->buckets[bucket_of(ms)]++;
    times->sum_ms += ms;
}

void figures_merge(struct figures *figures, const struct figures *other, int sign)
{
    for (size_t i = 0; i < COLUMNS; i++)
        *column_of(figures, i) += sign * *column_of(other, i);
}

static int64_t sum_of(const int64_t *numbers, size_t count)
{
    int64_t sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += numbers[i];
    return sum;
}

int64_t figures_attempt_count(const struct figures *figures)
{
    return sum_of(figures->outcomes, STATS_OUTCOME_COUNT);
}

int64_t figures_percentile(const struct figures_times *times, int percent)
{
    int64_t count = sum_of(times->buckets, FIGURES_BUCKET_COUNT);
    int64_t rank = (count * percent + 99) / 100;
    size_t i = 0;

    if (count <= 0)
        return -1;
    while (i < FIGURES_BUCKET_COUNT - 1 && (rank -= times->buckets[i]) > 0)
        i++;

    /* If all are in one bucket, their mean tells more than its middle. */
    if (times->buckets[i] == count)
        return times->sum_ms / count;
    return i == 0 ? 0 : (bounds_ms[i - 1] + 1 + bounds_ms[i]) / 2;
}

struct stats_times figures_coarse_times(const struct figures_times *times)
{
    struct stats_times coarse = {sum_of(times->buckets, FIGURES_BUCKET_COUNT),
                                 .sum_ms = times->sum_ms};

    for (size_t i = 0, bound = 0; bound < STATS_BOUND_COUNT; i++) {
        coarse.bounded[bound] += times->buckets[i];
        bound += bounds_ms[i] == stats_bounds_ms[bound];
    }
    return coarse;
}

void figures_write_row(struct buffer *out, const struct figures *figures)
{
    for (size_t i = 0; i < COLUMNS; i++) {
        if (*column_of(figures, i) == 0)
            continue;
        buffer_add_integer(out, (int64_t)i);
        buffer_add_byte(out, ':');
        buffer_add_integer(out, *column_of(figures, i));
        buffer_add_byte(out, ' ');
    }
}

void figures_read_row(struct figures *figures, struct span row)
{
    struct span word, name;
    int64_t column, sum;

    while (span_split(&row, ' ', &word)) {
        if (!span_split(&word, ':', &name) || !span_to_count(name, &column) || column >= COLUMNS)
            continue;

        bool is_negative = span_starts_with(word, SPAN("-"));
        if (span_to_count(is_negative ? span_after(word, 1) : word, &sum))
            *column_of(figures, (size_t)column) += is_negative ? -sum : sum;
    }
}
