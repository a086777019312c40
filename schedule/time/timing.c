#include "schedule/time/timing.h"

enum {
    /* Every zone's days start at a multiple of this. */
    QUARTER_HOUR = 15 * MINUTE,
    MAX_RULED_OUT = 100000,
    SEARCHED_YEARS = 41,
};

static int64_t next_multiple(int64_t after, int64_t step)
{
    return after - after % step + step;
}

static int64_t next_candidate(const struct timing *timing, int64_t after)
{
    int64_t next = timing->every ? next_multiple(after, timing->every) : NEVER;

    for (size_t i = 0; i < timing->cron_count; i++) {
        int64_t instant = cron_next(&timing->crons[i], timing->zone, after - timing->delay);
        if (instant != NEVER)
            next = smaller(next, instant + timing->delay);
    }
    return next;
}

static bool window_holds(const struct window *window, int64_t local)
{
    int64_t minute = local % DAY / MINUTE;

    return window->first <= window->last ? minute >= window->first && minute <= window->last
                                         : minute >= window->first || minute <= window->last;
}

/* The candidate itself if it is allowed; otherwise a later time before which nothing is. */
static int64_t first_allowed(const struct timing *timing, int64_t candidate)
{
    if (!timing->days && !timing->between.is_set && !timing->unless_between.is_set)
        return candidate;

    int64_t local = candidate + zone_offset(timing->zone, candidate);
    if (timing->days && !cron_matches_day(timing->days, local))
        return next_multiple(candidate, QUARTER_HOUR);
    if ((timing->between.is_set && !window_holds(&timing->between, local)) ||
        (timing->unless_between.is_set && window_holds(&timing->unless_between, local)))
        return next_multiple(candidate, MINUTE);
    return candidate;
}

int64_t timing_next(const struct timing *timing, int64_t after)
{
    int64_t limit = after + (int64_t)SEARCHED_YEARS * 366 * DAY;

    for (int i = 0; i < MAX_RULED_OUT; i++) {
        int64_t candidate = next_candidate(timing, after);
        if (candidate > limit)
            break;

        int64_t allowed = first_allowed(timing, candidate);
        if (allowed == candidate)
            return candidate;
        after = allowed - 1;
    }
    return NEVER;
}

/* This is a binary search, since a clock may have jumped over millions of instants. */
int64_t timing_last(const struct timing *timing, int64_t first, int64_t until)
{
    while (first < until) {
        int64_t middle = first + (until - first) / 2, next = timing_next(timing, middle);
        if (next <= until)
            first = next;
        else
            until = middle;
    }
    return first;
}

bool timing_equals(const struct timing *a, const struct timing *b)
{
    return strcmp(a->text, b->text) == 0 && strcmp(zone_name(a->zone), zone_name(b->zone)) == 0;
}
