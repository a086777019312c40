#include "worker/fetch/fetcher.h"

#include "base/clock.h"
#include "worker/fetch/kept_slots.h"
#include "worker/fetch/plan.h"
#include "worker/fetch/poll_round.h"
#include "worker/fetch/queue_view.h"

#include <stdlib.h>

enum {
    MAX_CALLS_IN_FLIGHT = 4,
    /* While we work, an empty queue is polled again after this times the number of queues... */
    REPOLL_US_PER_QUEUE = 20,
    /* ...or, if that takes calls of their own, this long after the last of those was answered. */
    OTHER_SHARDS_POLL_US = 10000,
    /* So many empty queues at most go along in a call, which leaves room for those with jobs. */
    MAX_EMPTY_PER_CALL = MAX_QUEUES_PER_CALL / 2,
    /* A call is abandoned once it has taken this long, and several times as long as the last. */
    MIN_CALL_TIMEOUT_MS = 250,
    CALL_TIMEOUT_FACTOR = 4,
    CALL_TIMEOUTS_PER_LEASE = 60, /* a longer lease implies longer stalls */
};

/* Queues whose keys are on one shard, so that one call can name them all. */
struct group {
    struct redis_waiter *waiter;
    const char **notify_keys;
    size_t count;
};

struct fetcher {
    struct lease_owner *holder;
    void (*on_job)(void *owner, struct job *job);
    int64_t sleep_ms;
    size_t count;
    struct queue_view *views;
    struct plan_input *inputs;
    size_t *order;
    struct group *groups;
    size_t group_count;
    size_t limited_count; /* of the views */
    struct timer *alarm;
    size_t calls_in_flight; /* apart from those abandoned, like the next two */
    size_t expected;
    TAILQ_HEAD(, call) calls;
    struct poll_round round;
    struct kept_slots *kept; /* or NULL */

    /* Only with several groups. */
    TAILQ_HEAD(, call) abandoned;
    struct timer *timeout;
    int64_t last_call_ms; /* how long it took */
    int64_t shards_polled_us;
};

struct call {
    struct fetcher *fetcher;
    TAILQ_ENTRY(call) next;
    struct queue_poll poll;
    bool is_abandoned;
    bool is_for_kept_slots; /* of its only queue */
    size_t wanted;
    size_t count;
    struct plan_step steps[];
};

static void announce_change(void *owner)
{
    const struct lease_owner *holder = ((struct fetcher *)owner)->holder;
    holder->listener->on_change(holder->owner);
}

static void on_woken(void *owner, struct span key)
{
    struct fetcher *fetcher = owner;

    for (struct queue_view *view = fetcher->views; view < fetcher->views + fetcher->count; view++)
        view->was_woken |= span_equals(key, span_of(view_key(view, KEY_NOTIFY)));
    announce_change(fetcher);
}

static size_t join_group(struct fetcher *fetcher, const char *notify_key)
{
    struct redis *redis = fetcher->holder->store->redis;
    struct group *group = fetcher->groups;

    while (group->count > 0 && !redis_keys_go_together(redis, *group->notify_keys, notify_key))
        group++;
    if (group->count == 0) {
        group->waiter = redis_waiter_new(redis, on_woken, fetcher);
        fetcher->group_count++;
    }
    group->notify_keys = reallocate(group->notify_keys, group->count + 1, sizeof notify_key);
    group->notify_keys[group->count++] = notify_key;
    return (size_t)(group - fetcher->groups);
}

/* The call no longer counts against the slots, nor against the queues' backlogs. */
static void release(struct fetcher *fetcher, struct call *call)
{
    TAILQ_REMOVE(&fetcher->calls, call, next);
    fetcher->calls_in_flight--;
    fetcher->expected -= call->wanted;
    if (call->is_for_kept_slots)
        kept_slots_count(fetcher->kept, call->steps->queue, -(int64_t)call->wanted);
    for (size_t i = 0; i < call->count; i++)
        fetcher->views[call->steps[i].queue].claimed -= call->steps[i].expected;
}

/* A silent shard must not keep slots from the others. Jobs that come late are handed back. */
static void abandon_slow_calls(void *owner)
{
    struct fetcher *fetcher = owner;
    int64_t timeout_ms =
        larger(larger(MIN_CALL_TIMEOUT_MS, fetcher->holder->lease_ms / CALL_TIMEOUTS_PER_LEASE),
               CALL_TIMEOUT_FACTOR * fetcher->last_call_ms);

    for (struct call *call; (call = TAILQ_FIRST(&fetcher->calls));) {
        if (monotonic_ms() < call->poll.sent_us / 1000 + timeout_ms) {
            timer_start(fetcher->timeout,
                        smaller(MIN_CALL_TIMEOUT_MS,
                                call->poll.sent_us / 1000 + timeout_ms - monotonic_ms()));
            return;
        }
        release(fetcher, call);
        call->is_abandoned = true;
        TAILQ_INSERT_TAIL(&fetcher->abandoned, call, next);
        for (size_t i = 0; i < call->count; i++)
            fetcher->views[call->steps[i].queue].polls_abandoned++;
        announce_change(fetcher);
    }
}

struct fetcher *fetcher_new(struct lease_owner *holder, const struct fetcher_settings *settings,
                            void (*on_job)(void *owner, struct job *job))
{
    struct fetcher *fetcher = allocate(1, sizeof *fetcher);
    size_t count = settings->queue_count;

    *fetcher = (struct fetcher){
        .holder = holder,
        .on_job = on_job,
        .sleep_ms = settings->sleep_ms,
        .count = count,
        .views = allocate(count, sizeof(struct queue_view)),
        .inputs = allocate(count, sizeof(struct plan_input)),
        .order = allocate(count, sizeof(size_t)),
        .groups = allocate(count, sizeof(struct group)),
        .alarm = timer_new(holder->base, announce_change, fetcher),
        .timeout = timer_new(holder->base, abandon_slow_calls, fetcher),
    };
    TAILQ_INIT(&fetcher->calls);
    TAILQ_INIT(&fetcher->abandoned);
    for (size_t i = 0; i < count; i++) {
        fetcher->views[i].leases = leases_new(holder, settings->queues[i]);
        fetcher->views[i].declarer =
            declarer_new(holder->base, fetcher->views[i].leases->hold.queue,
                         declarations_find(settings->declarations, settings->queues[i]),
                         announce_change, fetcher);
        fetcher->views[i].expired_lease_ms = NEVER;
        fetcher->inputs[i].group = join_group(fetcher, view_key(&fetcher->views[i], KEY_NOTIFY));
        fetcher->inputs[i].weight = number_list_at(settings->weights, i);
        fetcher->order[i] = i;
    }
    if (settings->min_per_queue > 0)
        fetcher->kept =
            kept_slots_new(settings->min_per_queue, fetcher->views, count, on_woken, fetcher);
    return fetcher;
}

void fetcher_close(struct fetcher *fetcher)
{
    for (size_t i = 0; i < fetcher->group_count; i++) {
        redis_waiter_free(fetcher->groups[i].waiter);
        free(fetcher->groups[i].notify_keys);
    }
    fetcher->group_count = 0;
    for (size_t i = 0; i < fetcher->count; i++)
        declarer_close(fetcher->views[i].declarer);
    kept_slots_close(fetcher->kept);
    timer_stop(fetcher->alarm);
}

void fetcher_free(struct fetcher *fetcher)
{
    if (!fetcher)
        return;
    fetcher_close(fetcher);
    for (size_t i = 0; i < fetcher->count; i++) {
        declarer_free(fetcher->views[i].declarer);
        leases_free(fetcher->views[i].leases);
    }
    TAILQ_CONCAT(&fetcher->calls, &fetcher->abandoned, next);
    for (struct call *call, *next = TAILQ_FIRST(&fetcher->calls); (call = next); free(call))
        next = TAILQ_NEXT(call, next);
    kept_slots_free(fetcher->kept);
    timer_free(fetcher->alarm);
    timer_free(fetcher->timeout);
    free(fetcher->views);
    free(fetcher->inputs);
    free(fetcher->order);
    free(fetcher->groups);
    free(fetcher);
}

static void receive(const struct call *call, const struct redis_result *result, size_t index)
{
    struct fetcher *fetcher = call->fetcher;
    size_t queue = call->steps[index].queue;
    struct queue_view *view = &fetcher->views[queue];
    struct plan_input *input = &fetcher->inputs[queue];
    struct reserve_report report = reserve_read_report(result->reply, index, call->count);
    struct redis_result refusal = {.outcome = REDIS_REFUSED, .problem = report.problem};
    int64_t now_ms = monotonic_ms();

    if (!leases_end_call(view->leases, report.problem ? &refusal : result)) {
        view_end_poll(view, &call->poll, NULL, now_ms);
        return;
    }
    fetcher->limited_count -= view->state == QUEUE_LIMITED;
    fetcher->limited_count += report.state == QUEUE_LIMITED;
    view->leases->hold.has_groups = report.has_groups;
    view_end_poll(view, &call->poll, &report, now_ms);
    if (input->weight > 0)
        input->served += (double)reply_count(report.jobs) / (double)input->weight;
    struct job *large = report.outline.data ? leases_admit_outline(view->leases, &report) : NULL;
    if (large)
        fetcher->on_job(fetcher->holder->owner, large);
    if (reply_count(report.jobs) > 0)
        leases_note_limit(view->leases, report.limits_concurrency);
    for (size_t i = 0; i < reply_count(report.jobs); i++) {
        struct job *job = leases_admit(view->leases, reply_take(reply_at(report.jobs, i)),
                                       call->poll.sent_us / 1000);
        if (job && report.has_groups)
            job->group = span_copy(reply_span(reply_at(report.groups, i)));
        if (job && call->is_abandoned)
            leases_hand_back(job, "Redis's reply came too late");
        else if (job)
            fetcher->on_job(fetcher->holder->owner, job);
    }
}

static void on_reply(void *owner, struct redis_result *result)
{
    struct call *call = owner;
    struct fetcher *fetcher = call->fetcher;

    if (call->is_abandoned)
        TAILQ_REMOVE(&fetcher->abandoned, call, next);
    else
        release(fetcher, call);
    if (fetcher->group_count > 1 && result->outcome == REDIS_ANSWERED)
        fetcher->last_call_ms = monotonic_ms() - call->poll.sent_us / 1000;

    for (size_t i = 0; i < call->count; i++) {
        struct queue_view *view = &fetcher->views[call->steps[i].queue];
        view->polls_abandoned -= call->is_abandoned;
        if (view->is_in_shard_poll)
            fetcher->shards_polled_us = monotonic_us();
        view->is_in_shard_poll = false;
        receive(call, result, i);
    }
    free(call);
}

static enum reserve_guess guess_for(const struct fetcher *fetcher, const struct plan *plan,
                                    int64_t now_ms)
{
    for (size_t i = 0; i < plan->count; i++) {
        const struct queue_view *view = &fetcher->views[plan->steps[i].queue];
        if (view->was_woken)
            return GUESS_NONE;
        if (view->state == QUEUE_EMPTY)
            continue;
        return i == plan->count - 1 && view_can_fill(view, plan->wanted, now_ms) ? GUESS_BACKLOG
                                                                                 : GUESS_NONE;
    }
    return GUESS_NOTHING;
}

static struct call *send_call(struct fetcher *fetcher, const struct plan *plan, int64_t now_us)
{
    struct reserve_options options[MAX_QUEUES_PER_CALL];
    struct reserve_call request = {
        .number = ++fetcher->holder->last_call,
        .wanted = plan->wanted,
        .lease_ms = fetcher->holder->lease_ms,
        .horizon_ms = view_horizon_ms(fetcher->sleep_ms),
        .guess = guess_for(fetcher, plan, now_us / 1000),
        .queues = options,
        .queue_count = plan->count,
    };
    struct call *call = allocate(1, sizeof *call + plan->count * sizeof *plan->steps);

    *call = (struct call){
        .fetcher = fetcher,
        .poll = {request.number, now_us, fetcher->sleep_ms},
        .wanted = plan->wanted,
        .count = plan->count,
    };
    for (size_t i = 0; i < plan->count; i++) {
        const struct plan_step *step = &plan->steps[i];
        call->steps[i] = *step;
        options[i] =
            view_begin_poll(&fetcher->views[step->queue], &call->poll, step->quota, step->expected);
    }
    fetcher->calls_in_flight++;
    fetcher->expected += plan->wanted;
    TAILQ_INSERT_TAIL(&fetcher->calls, call, next);
    if (fetcher->group_count > 1 && !timer_is_running(fetcher->timeout))
        timer_start(fetcher->timeout, MIN_CALL_TIMEOUT_MS);
    reserve_send(&request, on_reply, call);
    return call;
}

/* Before a backlog gets more slots, the empty queues that its calls cannot name are polled. */
static void poll_other_shards(struct fetcher *fetcher, int64_t now_us)
{
    struct queue_view *end = fetcher->views + fetcher->count;

    if (now_us - fetcher->shards_polled_us < OTHER_SHARDS_POLL_US || fetcher_backlog(fetcher) == 0)
        return;
    for (const struct queue_view *view = fetcher->views; view < end; view++)
        if (view->is_in_shard_poll && view_is_usable(view))
            return;

    fetcher->shards_polled_us = now_us;
    for (struct queue_view *view = fetcher->views; view < end; view++) {
        if (view->polls_in_flight == 0 && view_backlog(view) == 0) {
            view->next_poll_ms = 0;
            view->is_in_shard_poll = true;
        }
    }
}

static void update_inputs(struct fetcher *fetcher, int64_t now_us)
{
    size_t page_count = (fetcher->count - 1) / MAX_EMPTY_PER_CALL + 1;
    size_t page = (size_t)fetcher->holder->last_call % page_count;

    poll_round_advance(&fetcher->round, fetcher->views, fetcher->count, fetcher->sleep_ms,
                       now_us / 1000);
    for (size_t i = 0; i < fetcher->count; i++) {
        const struct queue_view *view = &fetcher->views[i];
        struct plan_input *input = &fetcher->inputs[i];
        int64_t unseen_us = now_us - view->asked_us;

        input->is_usable = view_is_usable(view);
        input->backlog = view_backlog(view);
        input->needs_poll = poll_round_includes(&fetcher->round, view);
        input->is_awaited = fetcher->group_count > 1 && input->weight == 0 &&
                            view->polls_in_flight > 0 && input->backlog == 0;
        input->may_be_seen = i / MAX_EMPTY_PER_CALL == page &&
                             unseen_us >= (int64_t)fetcher->count * REPOLL_US_PER_QUEUE;
    }
}

static void wait_for_pushes(struct fetcher *fetcher)
{
    for (size_t group = 0; group < fetcher->group_count; group++) {
        bool is_idle = fetcher->groups[group].count > 0;
        for (size_t i = 0; is_idle && i < fetcher->count; i++) {
            const struct queue_view *view = &fetcher->views[i];
            is_idle = fetcher->inputs[i].group != group || view->is_skipped ||
                      (view->polls_in_flight == 0 && view_backlog(view) == 0);
        }
        if (is_idle)
            redis_waiter_arm(fetcher->groups[group].waiter, fetcher->groups[group].notify_keys,
                             fetcher->groups[group].count);
    }
}

static void set_alarm(struct fetcher *fetcher)
{
    int64_t next_ms = NEVER;

    for (const struct queue_view *view = fetcher->views; view < fetcher->views + fetcher->count;
         view++)
        if (view->polls_in_flight == 0 && view_is_usable(view))
            next_ms = smaller(next_ms, larger(1, poll_round_next_ms(&fetcher->round, view)));

    /* With calls in flight and no poll overdue, a reply will bring us here again. */
    if (fetcher->calls_in_flight == 0 ||
        (fetcher->group_count > 1 && fetcher->calls_in_flight < MAX_CALLS_IN_FLIGHT))
        timer_start_at(fetcher->alarm, next_ms);
}

void fetcher_ask(struct fetcher *fetcher, size_t wanted, bool could_take_more)
{
    int64_t now_us = monotonic_us();
    struct plan plan;

    if (fetcher->calls_in_flight >= MAX_CALLS_IN_FLIGHT)
        return;
    if (fetcher->group_count > 1 && wanted > 0)
        poll_other_shards(fetcher, now_us);
    update_inputs(fetcher, now_us);
    plan_make(fetcher->inputs, fetcher->order, fetcher->count,
              wanted < MAX_JOBS_PER_CALL ? wanted : MAX_JOBS_PER_CALL, &plan);
    if (plan.count > 0)
        send_call(fetcher, &plan, now_us);
    if (could_take_more)
        wait_for_pushes(fetcher);
    set_alarm(fetcher);
}

void fetcher_ask_keeping_slots(struct fetcher *fetcher, size_t ready_count, size_t free_count)
{
    struct kept_slots *kept = fetcher->kept;

    for (size_t i = 0; i < fetcher->count && fetcher->calls_in_flight < MAX_CALLS_IN_FLIGHT; i++) {
        int64_t wanted = smaller(smaller((int64_t)kept_slots_wanted(kept, i), (int64_t)ready_count),
                                 MAX_JOBS_PER_CALL);
        struct plan plan;

        if (wanted == 0)
            continue;
        plan.wanted = (size_t)wanted;
        plan.count = 1;
        *plan.steps =
            (struct plan_step){i, plan.wanted, smaller(wanted, view_backlog(&fetcher->views[i]))};
        send_call(fetcher, &plan, monotonic_us())->is_for_kept_slots = true;
        kept_slots_count(kept, i, wanted);
        ready_count -= plan.wanted;
        free_count -= plan.wanted;
    }
    fetcher_ask(fetcher, ready_count > kept->unused ? ready_count - kept->unused : 0, false);
    kept_slots_wait(kept, free_count);
}

void fetcher_count_slot(struct fetcher *fetcher, const struct job *job, int change)
{
    for (size_t i = 0; fetcher->kept && i < fetcher->count; i++)
        if (fetcher->views[i].leases == job->leases)
            kept_slots_count(fetcher->kept, i, change);
}

size_t fetcher_demand(const struct fetcher *fetcher, size_t free_count)
{
    return fetcher->kept ? kept_slots_demand(fetcher->kept, free_count)
                         : (size_t)smaller((int64_t)free_count, fetcher_backlog(fetcher));
}

size_t fetcher_expected(const struct fetcher *fetcher)
{
    return fetcher->expected;
}

int64_t fetcher_backlog(const struct fetcher *fetcher)
{
    int64_t backlog = 0;
    for (size_t i = 0; i < fetcher->count; i++)
        backlog += view_is_usable(&fetcher->views[i]) ? view_backlog(&fetcher->views[i]) : 0;
    return backlog;
}

bool fetcher_is_limited(const struct fetcher *fetcher)
{
    return fetcher->limited_count > 0;
}

bool fetcher_awaits_takeover(const struct fetcher *fetcher, int64_t max_lease_ms)
{
    for (size_t i = 0; i < fetcher->count; i++)
        if (!fetcher->views[i].is_skipped && fetcher->views[i].expired_lease_ms <= max_lease_ms)
            return true;
    return false;
}

void fetcher_set_skipped(struct fetcher *fetcher, size_t index, bool is_skipped)
{
    size_t number = fetcher->inputs[index].group;
    struct group *group = &fetcher->groups[number];

    if (fetcher->views[index].is_skipped == is_skipped)
        return;
    fetcher->views[index].is_skipped = is_skipped;
    fetcher->views[index].next_poll_ms = 0;
    group->count = 0;
    for (size_t i = 0; i < fetcher->count; i++)
        if (fetcher->inputs[i].group == number && !fetcher->views[i].is_skipped)
            group->notify_keys[group->count++] = view_key(&fetcher->views[i], KEY_NOTIFY);
}

void fetcher_poll_again(struct fetcher *fetcher, const struct queue_leases *leases)
{
    for (struct queue_view *view = fetcher->views; view < fetcher->views + fetcher->count; view++)
        if ((!leases || leases == view->leases) && view_backlog(view) == 0)
            view->next_poll_ms = 0;
}

bool fetcher_is_dry(const struct fetcher *fetcher, bool wholly)
{
    for (size_t i = 0; i < fetcher->count; i++)
        if ((wholly || !fetcher->views[i].is_skipped) &&
            view_state(&fetcher->views[i]) < (wholly ? VIEW_EMPTY : VIEW_NOTHING_DUE))
            return false;
    return true;
}
