#include "worker/pool/slots.h"

#include "base/clock.h"
#include "core/daemon/log.h"

/* From this many slots on, half are refilled at a time, so Redis works while handlers do. */
enum {
    MIN_SLOTS_TO_SPLIT = 16
};

void slots_release(struct slots *slots, bool has_run)
{
    const struct pool_settings *settings = slots->settings;

    slots->busy_count--;
    slots->done_count += has_run;
    if (settings->rest_ms > 0 && has_run) {
        size_t last = (slots->rest_first + slots->rest_count++) % (size_t)settings->concurrency;
        slots->rest_ends_ms[last] = monotonic_ms() + settings->rest_ms + 1;
    }
}

static void end_rests(struct slots *slots)
{
    while (slots->rest_count > 0 && slots->rest_ends_ms[slots->rest_first] <= monotonic_ms()) {
        slots->rest_first = (slots->rest_first + 1) % (size_t)slots->settings->concurrency;
        slots->rest_count--;
    }
    if (slots->rest_count > 0)
        timer_start_at(slots->wake, slots->rest_ends_ms[slots->rest_first]);
}

/* How many more jobs the pool may hold, whether or not handlers are ready for them. */
static int64_t count_free(struct slots *slots, size_t expected, size_t stuck_count)
{
    const struct pool_settings *settings = slots->settings;
    int64_t taken = (int64_t)(slots->busy_count + expected);

    end_rests(slots);
    if (log_is_congested()) {
        timer_start(slots->wake, LOG_CONGESTION_WAIT_MS);
        return 0;
    }
    int64_t count = settings->concurrency - taken -
                    (int64_t)(slots->rest_count + stuck_count + slots->occupied_count);
    if (settings->max_jobs > 0)
        count = smaller(count, settings->max_jobs - slots->done_count - taken);
    return larger(0, count);
}

void slots_fill(struct slots *slots, struct runner *runner, struct fetcher *fetcher,
                size_t stuck_count, bool is_held)
{
    int64_t count = count_free(slots, fetcher_expected(fetcher), stuck_count);
    int64_t expected = (int64_t)fetcher_expected(fetcher);

    if (is_held)
        count = 0;
    if (runner->type->scale) {
        int64_t demand = (int64_t)fetcher_demand(fetcher, (size_t)count);
        runner->type->scale(runner, (size_t)(demand > 0 ? demand + expected : 0));
    }

    size_t room = runner->type->room(runner);
    int64_t capacity = slots->settings->concurrency;
    if (room < (size_t)capacity)
        capacity = smaller(capacity, (int64_t)(room + slots->busy_count));

    int64_t wanted =
        room < (size_t)(count + expected) ? larger(0, (int64_t)room - expected) : count;
    if (slots->settings->min_per_queue > 0) {
        fetcher_ask_keeping_slots(fetcher, (size_t)wanted, (size_t)count);
        return;
    }
    if (capacity >= MIN_SLOTS_TO_SPLIT)
        wanted = smaller(wanted, (capacity + 1) / 2);
    fetcher_ask(fetcher, (size_t)wanted, count > 0);
}
