#include "worker/fetch/queue_view.h"

#include "base/clock.h"

enum {
    /* While a queue has a backlog, what falls due joins its end no later than this. */
    PROMOTE_INTERVAL_MS = 20,
};

const char *view_key(const struct queue_view *view, enum queue_key key)
{
    return view->leases->hold.queue->keys[key];
}

int64_t view_backlog(const struct queue_view *view)
{
    return view->state == QUEUE_OPEN ? larger(0, view->waiting - view->claimed) : 0;
}

bool view_is_usable(const struct queue_view *view)
{
    return leases_is_sure(view->leases) && view->polls_abandoned == 0 && !view->is_skipped &&
           declarer_is_ready(view->declarer);
}

static bool needs_promotion(const struct queue_view *view, int64_t now_ms)
{
    return view->leases->hold.has_groups ||
           now_ms >= smaller(view->next_poll_ms, view->promoted_ms + PROMOTE_INTERVAL_MS);
}

bool view_can_fill(const struct queue_view *view, size_t wanted, int64_t now_ms)
{
    return wanted > 0 && view_backlog(view) > (int64_t)wanted &&
           view->leases->hold.confirmed_serial > 0 && !needs_promotion(view, now_ms);
}

enum view_state view_state(const struct queue_view *view)
{
    if (view->awaited_call != 0 || view->next_poll_ms <= 0 || view->was_woken ||
        !leases_is_sure(view->leases))
        return VIEW_STALE;
    if (view_backlog(view) > 0 || view->has_overdue || view->state == QUEUE_LIMITED)
        return VIEW_HAS_WORK;
    return view->state == QUEUE_EMPTY ? VIEW_EMPTY : VIEW_NOTHING_DUE;
}

static int64_t watch_time_ms(void)
{
    return lease_reconnect_ms(DEFAULT_LEASE_MS) + LEASE_WATCH_INTERVAL_MS;
}

int64_t view_horizon_ms(int64_t sleep_ms)
{
    return sleep_ms + (sleep_ms > LEASE_WATCH_INTERVAL_MS ? watch_time_ms() : 0);
}

struct reserve_options view_begin_poll(struct queue_view *view, const struct queue_poll *poll,
                                       size_t quota, int64_t expected)
{
    struct reserve_options options = {
        .leases = &view->leases->hold,
        .quota = quota,
        .should_promote = needs_promotion(view, poll->sent_us / 1000),
        .was_woken = view->was_woken,
        .reclaim = view->reclaim,
        .is_declared = declarer_is_required(view->declarer),
        .expected_ms = lease_watch_expected_ms(&view->watch, poll->sent_us / 1000),
    };

    /* Among many queues some poll is always in flight, so a routine one must not make it stale. */
    if (view_state(view) < VIEW_NOTHING_DUE)
        view->awaited_call = poll->call;
    /* The reply to a call that promotes due jobs brings the time of the next poll. */
    if (options.should_promote || options.was_woken)
        view->next_poll_ms = NEVER;
    view->was_woken = false;
    view->reclaim = (struct reclaim_terms){0};
    view->asked_us = poll->sent_us;
    view->polls_in_flight++;
    view->claimed += expected;
    leases_begin_call(view->leases);
    return options;
}

/* For a report that shows an expired lease. Returns when to poll next. */
static int64_t plan_reclaim(struct queue_view *view, const struct reserve_report *report,
                            int64_t now_ms)
{
    const struct store *store = view->leases->hold.queue->store;
    int64_t connected_ms = redis_steady_since_ms(store->redis, view_key(view, KEY_READY));
    int64_t max_lease_ms = lease_watch_max_abandoned_ms(&view->watch, connected_ms);

    /* Each try reads the expired payloads, so it is not repeated at every poll of a backlog. */
    if (max_lease_ms < 0 || report->passed_over_lease_ms > max_lease_ms)
        view->next_reclaim_ms = smaller(
            now_ms + LEASE_WATCH_INTERVAL_MS,
            lease_watch_takeover_ms(&view->watch, connected_ms, report->passed_over_lease_ms));
    if (now_ms < view->next_reclaim_ms)
        return view->next_reclaim_ms;
    view->reclaim = (struct reclaim_terms){report->server_ms, max_lease_ms};
    return now_ms;
}

/* A lease is watched for a while before it expires, so that it can be taken over as it does. */
static int64_t plan_watch(int64_t expiry_in_ms, int64_t now_ms)
{
    return now_ms +
           smaller(expiry_in_ms, larger(LEASE_WATCH_INTERVAL_MS, expiry_in_ms - watch_time_ms()));
}

static void learn(struct queue_view *view, const struct reserve_report *report, int64_t sleep_ms,
                  int64_t now_ms)
{
    view->state = report->state;
    /* Only a count can show that a backlog has ended. */
    view->waiting = report->waiting == NOT_COUNTED
                        ? larger(1, view->waiting - (int64_t)reply_count(report->jobs))
                        : report->waiting;
    if (report->state == QUEUE_LIMITED && report->open_in_ms > 0)
        view->next_poll_ms = smaller(view->next_poll_ms, now_ms + report->open_in_ms + 1);
    if (report->due_in_ms == NOT_CHECKED)
        return;

    int64_t next_ms = now_ms + sleep_ms;
    if (report->due_in_ms >= 0)
        next_ms = smaller(next_ms, now_ms + report->due_in_ms);
    if (report->expiry_in_ms > 0)
        next_ms = smaller(next_ms, plan_watch(report->expiry_in_ms, now_ms));
    if (report->expiry_in_ms == 0)
        next_ms = smaller(next_ms, plan_reclaim(view, report, now_ms));

    view->next_poll_ms = smaller(view->next_poll_ms, next_ms);
    view->promoted_ms = now_ms;
    if (report->expiry_in_ms != 0)
        view->expired_lease_ms = NEVER;
    else if (report->passed_over_lease_ms > 0 || view->expired_lease_ms == NEVER)
        view->expired_lease_ms = report->passed_over_lease_ms;
    view->has_overdue = report->expiry_in_ms == 0 || report->due_in_ms == 0;
}

void view_end_poll(struct queue_view *view, const struct queue_poll *poll,
                   const struct reserve_report *report, int64_t now_ms)
{
    view->polls_in_flight--;
    if (view->awaited_call == poll->call)
        view->awaited_call = 0;
    if (!report) {
        view->next_poll_ms = 0;
        view->reclaim = (struct reclaim_terms){0};
        lease_watch_note_failure(&view->watch);
        return;
    }
    /* Redis's clock has jumped, so Laravel's own workers could take our jobs as expired. */
    if (lease_watch_note(&view->watch, poll->sent_us / 1000, now_ms, report->server_ms))
        leases_renew_now(view->leases);
    learn(view, report, poll->sleep_ms, now_ms);
    if (report->state == QUEUE_UNDECLARED) {
        view->next_poll_ms = 0;
        declarer_restore(view->declarer);
    }
}
