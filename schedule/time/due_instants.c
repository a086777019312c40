#include "schedule/time/due_instants.h"

struct due_instants due_instants_between(const struct timing *timing, int64_t first, int64_t until,
                                         int64_t oldest)
{
    if (first > until)
        return (struct due_instants){0};

    int64_t last = timing_last(timing, first, until);
    if (last < oldest)
        return (struct due_instants){0, first, last};
    if (last == first)
        return (struct due_instants){.run = last};
    return (struct due_instants){last, first, timing_last(timing, first, last - 1)};
}

int64_t due_lateness_limit(int64_t catch_up_ms)
{
    return larger(DEFAULT_LATENESS, catch_up_ms / 1000);
}

int64_t due_first_of_minute(const struct timing *timing, int64_t now)
{
    int64_t first = timing_next(timing, now - now % MINUTE - 1);
    return first <= now ? timing_last(timing, first, now) : first;
}
