#include "schedule/time/due_instants.h"

struct verdict agenda_judge(const struct timing *timing, int64_t first, int64_t until,
                            int64_t oldest)
{
    if (first > until)
        return (struct verdict){0};

    int64_t last = timing_last(timing, first, until);
    if (last < oldest)
        return (struct verdict){0, first, last};
    if (last == first)
        return (struct verdict){.run = last};
    return (struct verdict){last, first, timing_last(timing, first, last - 1)};
}

int64_t agenda_lateness(const struct task *task)
{
    return larger(USUAL_LATENESS, task->catch_up_ms / 1000);
}

int64_t agenda_first_of_minute(const struct timing *timing, int64_t now)
{
    int64_t first = timing_next(timing, now - now % MINUTE - 1);
    return first <= now ? timing_last(timing, first, now) : first;
}
