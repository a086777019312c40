#include "worker/fetch/queue_view.h"

#include "base/clock.h"

enum {
    /* While a queue has a backlog, what falls due joins its end no later than this. */
    TEND_INTERVAL_MS = 20,
};

const char *source_key(const struct source *source, enum queue_key key)
{
    return custody_hold(source->custody)->queue->keys[key];
}

int64_t source_backlog(const struct source *source)
{
    return source->state == QUEUE_OPEN ? larger(0, source->waiting - source->claimed) : 0;
}

bool source_is_usable(const struct source *source)
{
    return custody_is_sure(source->custody) && source->looks_written_off == 0 &&
           !source->is_skipped;
}

static bool needs_tending(const struct source *source, int64_t now_ms)
{
    return now_ms >= smaller(source->next_look_ms, source->tended_ms + TEND_INTERVAL_MS);
}

bool source_can_fill(const struct source *source, size_t wanted, int64_t now_ms)
{
    return wanted > 0 && source_backlog(source) > (int64_t)wanted &&
           custody_hold(source->custody)->confirmed_serial > 0 && !needs_tending(source, now_ms);
}

bool source_is_dry(const struct source *source, bool wholly)
{
    bool is_current = source->awaited_call == 0 && source->next_look_ms > 0 && !source->was_woken &&
                      custody_is_sure(source->custody);

    return is_current && source_backlog(source) == 0 && !source->has_overdue &&
           (wholly ? source->state == QUEUE_EMPTY : source->state != QUEUE_LIMITED);
}

static int64_t watch_time_ms(void)
{
    return lease_reconnect_ms(DEFAULT_LEASE_MS) + LEASE_WATCH_INTERVAL_MS;
}

int64_t source_horizon_ms(int64_t sleep_ms)
{
    return sleep_ms + (sleep_ms > LEASE_WATCH_INTERVAL_MS ? watch_time_ms() : 0);
}

struct reserve_wish source_begin_look(struct source *source, const struct look *look, size_t quota,
                                      int64_t expected)
{
    struct reserve_wish wish = {
        .hold = custody_hold(source->custody),
        .quota = quota,
        .should_tend = needs_tending(source, look->sent_us / 1000),
        .was_woken = source->was_woken,
        .reclaim = source->reclaim,
        .expected_ms = lease_watch_expected_ms(&source->watch, look->sent_us / 1000),
    };

    /* Among many queues some poll is always in flight, so a mere poll leaves a dry queue dry. */
    if (!source_is_dry(source, false))
        source->awaited_call = look->call;
    /* The reply to a call that tends brings the time of the next look. */
    if (wish.should_tend || wish.was_woken)
        source->next_look_ms = NEVER;
    source->was_woken = false;
    source->reclaim = (struct reclaim_terms){0};
    source->asked_us = look->sent_us;
    source->looks_in_flight++;
    source->claimed += expected;
    custody_begin_call(source->custody);
    return wish;
}

/* For a report that shows an expired lease. Returns when to look next. */
static int64_t plan_reclaim(struct source *source, const struct reserve_report *report,
                            int64_t now_ms)
{
    const struct store *store = custody_hold(source->custody)->queue->store;
    int64_t connected_ms = redis_steady_since_ms(store->redis, source_key(source, KEY_READY));
    int64_t max_lease_ms = lease_watch_max_abandoned_ms(&source->watch, connected_ms);

    /* Each try reads the expired payloads, so it is not repeated at every look of a backlog. */
    if (max_lease_ms < 0 || report->passed_over_lease_ms > max_lease_ms)
        source->next_reclaim_ms = smaller(
            now_ms + LEASE_WATCH_INTERVAL_MS,
            lease_watch_takeover_ms(&source->watch, connected_ms, report->passed_over_lease_ms));
    if (now_ms < source->next_reclaim_ms)
        return source->next_reclaim_ms;
    source->reclaim = (struct reclaim_terms){report->server_ms, max_lease_ms};
    return now_ms;
}

/* A lease is watched for a while before it expires, so that it can be taken over as it does. */
static int64_t plan_watch(int64_t expiry_in_ms, int64_t now_ms)
{
    return now_ms +
           smaller(expiry_in_ms, larger(LEASE_WATCH_INTERVAL_MS, expiry_in_ms - watch_time_ms()));
}

static void learn(struct source *source, const struct reserve_report *report, int64_t sleep_ms,
                  int64_t now_ms)
{
    source->state = report->state;
    /* Only a count can show that a backlog has ended. */
    source->waiting = report->waiting == NOT_COUNTED
                          ? larger(1, source->waiting - (int64_t)reply_count(report->jobs))
                          : report->waiting;
    if (report->state == QUEUE_LIMITED && report->open_in_ms > 0)
        source->next_look_ms = smaller(source->next_look_ms, now_ms + report->open_in_ms + 1);
    if (report->due_in_ms == NOT_TENDED)
        return;

    int64_t next_ms = now_ms + sleep_ms;
    if (report->due_in_ms >= 0)
        next_ms = smaller(next_ms, now_ms + report->due_in_ms);
    if (report->expiry_in_ms > 0)
        next_ms = smaller(next_ms, plan_watch(report->expiry_in_ms, now_ms));
    if (report->expiry_in_ms == 0)
        next_ms = smaller(next_ms, plan_reclaim(source, report, now_ms));

    source->next_look_ms = smaller(source->next_look_ms, next_ms);
    source->tended_ms = now_ms;
    if (report->expiry_in_ms != 0)
        source->expired_lease_ms = NEVER;
    else if (report->passed_over_lease_ms > 0 || source->expired_lease_ms == NEVER)
        source->expired_lease_ms = report->passed_over_lease_ms;
    source->has_overdue = report->expiry_in_ms == 0 || report->due_in_ms == 0;
}

void source_end_look(struct source *source, const struct look *look,
                     const struct reserve_report *report, int64_t now_ms)
{
    source->looks_in_flight--;
    if (source->awaited_call == look->call)
        source->awaited_call = 0;
    if (!report) {
        source->next_look_ms = 0;
        source->reclaim = (struct reclaim_terms){0};
        lease_watch_note_failure(&source->watch);
        return;
    }
    /* Stock workers would take our jobs as soon as they look. */
    if (lease_watch_note(&source->watch, look->sent_us / 1000, now_ms, report->server_ms))
        custody_renew_now(source->custody);
    learn(source, report, look->sleep_ms, now_ms);
}
