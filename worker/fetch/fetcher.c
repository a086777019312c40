#include "worker/fetch/fetcher.h"

#include "base/clock.h"
#include "worker/fetch/plan.h"
#include "worker/fetch/poll_round.h"
#include "worker/fetch/queue_view.h"

#include <stdlib.h>

enum {
    MAX_CALLS_IN_FLIGHT = 4,
    /* While we work, an empty queue is looked at again after this times the number of queues... */
    GLANCE_US_PER_QUEUE = 20,
    /* ...or, if that takes calls of their own, this long after the last of those was answered. */
    FAR_GLANCE_US = 10000,
    /* So many empty queues at most go along in a call, which leaves room for those with jobs. */
    MAX_GLANCES_PER_CALL = MAX_QUEUES_PER_CALL / 2,
    /* Slots go to other shards once a call has taken this long, and many times the last one's. */
    LEAST_PATIENCE_MS = 250,
    PATIENCE_FACTOR = 4,
    PATIENCES_PER_LEASE = 60, /* whoever allows a longer lease expects longer stalls */
};

struct group {
    struct intake *intake;
    struct redis_waiter *waiter;
    const char **notify_keys;
    size_t count;
};

struct intake {
    struct holder *holder;
    void (*on_job)(void *owner, struct job *job);
    int64_t sleep_ms;
    size_t count;
    struct source *sources;
    struct prospect *prospects;
    size_t *order;
    struct group *groups;
    size_t group_count;
    size_t limited_count; /* of the sources */
    struct timer *alarm;
    size_t calls_in_flight; /* apart from those written off, like the next two */
    size_t expected;
    TAILQ_HEAD(, call) calls;
    struct poll_round round;

    /* Only with several groups. */
    TAILQ_HEAD(, call) written_off;
    struct timer *patience;
    int64_t last_call_ms; /* how long it took */
    int64_t glanced_us;
};

struct call {
    struct intake *intake;
    TAILQ_ENTRY(call) next;
    struct look look;
    bool is_written_off;
    size_t wanted;
    size_t count;
    struct plan_step steps[];
};

static void announce_change(void *owner)
{
    const struct holder *holder = ((struct intake *)owner)->holder;
    holder->listener->on_change(holder->owner);
}

static void on_woken(void *owner, struct span key)
{
    struct intake *intake = ((struct group *)owner)->intake;

    for (struct source *source = intake->sources; source < intake->sources + intake->count;
         source++)
        source->was_woken |= span_equals(key, span_of(source_key(source, KEY_NOTIFY)));
    announce_change(intake);
}

static size_t join_group(struct intake *intake, const char *notify_key)
{
    struct redis *redis = intake->holder->store->redis;
    struct group *group = intake->groups;

    while (group->count > 0 && !redis_keys_go_together(redis, *group->notify_keys, notify_key))
        group++;
    if (group->count == 0) {
        group->intake = intake;
        group->waiter = redis_waiter_new(redis, on_woken, group);
        intake->group_count++;
    }
    group->notify_keys = reallocate(group->notify_keys, group->count + 1, sizeof notify_key);
    group->notify_keys[group->count++] = notify_key;
    return (size_t)(group - intake->groups);
}

/* The call no longer counts against the slots, nor against the queues' backlogs. */
static void release(struct intake *intake, struct call *call)
{
    TAILQ_REMOVE(&intake->calls, call, next);
    intake->calls_in_flight--;
    intake->expected -= call->wanted;
    for (size_t i = 0; i < call->count; i++)
        intake->sources[call->steps[i].queue].claimed -= call->steps[i].expected;
}

/* A silent shard must not keep slots from the others. What its call still brings goes back. */
static void write_off_slow_calls(void *owner)
{
    struct intake *intake = owner;
    int64_t patience_ms =
        larger(larger(LEAST_PATIENCE_MS, intake->holder->lease_ms / PATIENCES_PER_LEASE),
               PATIENCE_FACTOR * intake->last_call_ms);

    for (struct call *call; (call = TAILQ_FIRST(&intake->calls));) {
        if (monotonic_ms() < call->look.sent_us / 1000 + patience_ms) {
            timer_start(intake->patience,
                        smaller(LEAST_PATIENCE_MS,
                                call->look.sent_us / 1000 + patience_ms - monotonic_ms()));
            return;
        }
        release(intake, call);
        call->is_written_off = true;
        TAILQ_INSERT_TAIL(&intake->written_off, call, next);
        for (size_t i = 0; i < call->count; i++)
            intake->sources[call->steps[i].queue].looks_written_off++;
        announce_change(intake);
    }
}

struct intake *intake_new(struct holder *holder, const struct intake_settings *settings,
                          void (*on_job)(void *owner, struct job *job))
{
    struct intake *intake = allocate(1, sizeof *intake);
    size_t count = settings->queue_count;

    *intake = (struct intake){
        .holder = holder,
        .on_job = on_job,
        .sleep_ms = settings->sleep_ms,
        .count = count,
        .sources = allocate(count, sizeof(struct source)),
        .prospects = allocate(count, sizeof(struct prospect)),
        .order = allocate(count, sizeof(size_t)),
        .groups = allocate(count, sizeof(struct group)),
        .alarm = timer_new(holder->base, announce_change, intake),
        .patience = timer_new(holder->base, write_off_slow_calls, intake),
    };
    TAILQ_INIT(&intake->calls);
    TAILQ_INIT(&intake->written_off);
    for (size_t i = 0; i < count; i++) {
        intake->sources[i].custody = custody_new(holder, settings->queues[i]);
        intake->sources[i].expired_lease_ms = NEVER;
        intake->prospects[i].group =
            join_group(intake, source_key(&intake->sources[i], KEY_NOTIFY));
        intake->prospects[i].weight = number_list_at(settings->weights, i);
        intake->order[i] = i;
    }
    return intake;
}

void intake_close(struct intake *intake)
{
    for (size_t i = 0; i < intake->group_count; i++) {
        redis_waiter_free(intake->groups[i].waiter);
        free(intake->groups[i].notify_keys);
    }
    intake->group_count = 0;
    timer_stop(intake->alarm);
}

void intake_free(struct intake *intake)
{
    if (!intake)
        return;
    intake_close(intake);
    for (size_t i = 0; i < intake->count; i++)
        custody_free(intake->sources[i].custody);
    TAILQ_CONCAT(&intake->calls, &intake->written_off, next);
    for (struct call *call, *next = TAILQ_FIRST(&intake->calls); (call = next); free(call))
        next = TAILQ_NEXT(call, next);
    timer_free(intake->alarm);
    timer_free(intake->patience);
    free(intake->sources);
    free(intake->prospects);
    free(intake->order);
    free(intake->groups);
    free(intake);
}

size_t intake_queue_count(const struct intake *intake)
{
    return intake->count;
}

struct custody *intake_custody(const struct intake *intake, size_t index)
{
    return intake->sources[index].custody;
}

static void receive(const struct call *call, const struct redis_result *result, size_t index)
{
    struct intake *intake = call->intake;
    size_t queue = call->steps[index].queue;
    struct source *source = &intake->sources[queue];
    struct prospect *prospect = &intake->prospects[queue];
    struct reserve_report report = hold_read_report(result->reply, index, call->count);
    struct redis_result refusal = {.outcome = REDIS_REFUSED, .problem = report.problem};
    int64_t now_ms = monotonic_ms();

    if (!custody_end_call(source->custody, report.problem ? &refusal : result)) {
        source_end_look(source, &call->look, NULL, now_ms);
        return;
    }
    intake->limited_count -= source->state == QUEUE_LIMITED;
    intake->limited_count += report.state == QUEUE_LIMITED;
    source_end_look(source, &call->look, &report, now_ms);
    if (prospect->weight > 0)
        prospect->served += (double)reply_count(report.jobs) / (double)prospect->weight;
    struct job *large =
        report.outline.data ? custody_admit_outline(source->custody, &report) : NULL;
    if (large)
        intake->on_job(intake->holder->owner, large);
    if (reply_count(report.jobs) > 0)
        custody_note_limit(source->custody, report.limits_concurrency);
    for (size_t i = 0; i < reply_count(report.jobs); i++) {
        struct job *job = custody_admit(source->custody, reply_take(reply_at(report.jobs, i)),
                                        call->look.sent_us / 1000);
        if (job && call->is_written_off)
            custody_hand_back(job, "Redis's reply came too late");
        else if (job)
            intake->on_job(intake->holder->owner, job);
    }
}

static void on_reply(void *owner, struct redis_result *result)
{
    struct call *call = owner;
    struct intake *intake = call->intake;

    if (call->is_written_off)
        TAILQ_REMOVE(&intake->written_off, call, next);
    else
        release(intake, call);
    if (intake->group_count > 1 && result->outcome == REDIS_ANSWERED)
        intake->last_call_ms = monotonic_ms() - call->look.sent_us / 1000;

    for (size_t i = 0; i < call->count; i++) {
        struct source *source = &intake->sources[call->steps[i].queue];
        source->looks_written_off -= call->is_written_off;
        if (source->is_glanced_at)
            intake->glanced_us = monotonic_us();
        source->is_glanced_at = false;
        receive(call, result, i);
    }
    free(call);
}

static enum reserve_guess guess_for(const struct intake *intake, const struct plan *plan,
                                    int64_t now_ms)
{
    for (size_t i = 0; i < plan->count; i++) {
        const struct source *source = &intake->sources[plan->steps[i].queue];
        if (source->was_woken)
            return GUESS_NONE;
        if (source->state == QUEUE_EMPTY)
            continue;
        return i == plan->count - 1 && source_can_fill(source, plan->wanted, now_ms) ? GUESS_BACKLOG
                                                                                     : GUESS_NONE;
    }
    return GUESS_NOTHING;
}

static void send_call(struct intake *intake, const struct plan *plan, int64_t now_us)
{
    struct reserve_wish wishes[MAX_QUEUES_PER_CALL];
    struct reserve_call request = {
        .number = ++intake->holder->last_call,
        .wanted = plan->wanted,
        .lease_ms = intake->holder->lease_ms,
        .horizon_ms = source_horizon_ms(intake->sleep_ms),
        .guess = guess_for(intake, plan, now_us / 1000),
        .wishes = wishes,
        .wish_count = plan->count,
    };
    struct call *call = allocate(1, sizeof *call + plan->count * sizeof *plan->steps);

    *call = (struct call){
        .intake = intake,
        .look = {request.number, now_us, intake->sleep_ms},
        .wanted = plan->wanted,
        .count = plan->count,
    };
    for (size_t i = 0; i < plan->count; i++) {
        const struct plan_step *step = &plan->steps[i];
        call->steps[i] = *step;
        wishes[i] = source_begin_look(&intake->sources[step->queue], &call->look, step->quota,
                                      step->expected);
    }
    intake->calls_in_flight++;
    intake->expected += plan->wanted;
    TAILQ_INSERT_TAIL(&intake->calls, call, next);
    if (intake->group_count > 1 && !timer_is_running(intake->patience))
        timer_start(intake->patience, LEAST_PATIENCE_MS);
    hold_reserve(&request, on_reply, call);
}

/* Before a backlog gets more slots, the empty queues that its calls cannot name are looked at. */
static void glance_afar(struct intake *intake, int64_t now_us)
{
    struct source *end = intake->sources + intake->count;

    if (now_us - intake->glanced_us < FAR_GLANCE_US || intake_backlog(intake) == 0)
        return;
    for (const struct source *source = intake->sources; source < end; source++)
        if (source->is_glanced_at && source_is_usable(source))
            return;

    intake->glanced_us = now_us;
    for (struct source *source = intake->sources; source < end; source++) {
        if (source->looks_in_flight == 0 && source_backlog(source) == 0) {
            source->next_look_ms = 0;
            source->is_glanced_at = true;
        }
    }
}

static void update_prospects(struct intake *intake, int64_t now_us)
{
    size_t page_count = (intake->count - 1) / MAX_GLANCES_PER_CALL + 1;
    size_t page = (size_t)intake->holder->last_call % page_count;

    poll_round_advance(&intake->round, intake->sources, intake->count, intake->sleep_ms,
                       now_us / 1000);
    for (size_t i = 0; i < intake->count; i++) {
        const struct source *source = &intake->sources[i];
        struct prospect *prospect = &intake->prospects[i];
        int64_t unseen_us = now_us - source->asked_us;

        prospect->is_usable = source_is_usable(source);
        prospect->backlog = source_backlog(source);
        prospect->needs_look = poll_round_includes(&intake->round, source);
        prospect->is_awaited = intake->group_count > 1 && prospect->weight == 0 &&
                               source->looks_in_flight > 0 && prospect->backlog == 0;
        prospect->may_be_seen = i / MAX_GLANCES_PER_CALL == page &&
                                unseen_us >= (int64_t)intake->count * GLANCE_US_PER_QUEUE;
    }
}

static void wait_for_pushes(struct intake *intake)
{
    for (size_t group = 0; group < intake->group_count; group++) {
        bool is_idle = intake->groups[group].count > 0;
        for (size_t i = 0; is_idle && i < intake->count; i++) {
            const struct source *source = &intake->sources[i];
            is_idle = intake->prospects[i].group != group || source->is_skipped ||
                      (source->looks_in_flight == 0 && source_backlog(source) == 0);
        }
        if (is_idle)
            redis_waiter_arm(intake->groups[group].waiter, intake->groups[group].notify_keys,
                             intake->groups[group].count);
    }
}

static void set_alarm(struct intake *intake)
{
    int64_t next_ms = NEVER;

    for (const struct source *source = intake->sources; source < intake->sources + intake->count;
         source++)
        if (source->looks_in_flight == 0 && custody_is_sure(source->custody) && !source->is_skipped)
            next_ms = smaller(next_ms, larger(1, poll_round_next_ms(&intake->round, source)));

    /* With calls in flight and no look overdue, a reply will bring us here again. */
    if (intake->calls_in_flight == 0 ||
        (intake->group_count > 1 && intake->calls_in_flight < MAX_CALLS_IN_FLIGHT))
        timer_start_at(intake->alarm, next_ms);
}

void intake_ask(struct intake *intake, size_t wanted, bool could_take_more)
{
    int64_t now_us = monotonic_us();
    struct plan plan;

    if (intake->calls_in_flight >= MAX_CALLS_IN_FLIGHT)
        return;
    if (intake->group_count > 1 && wanted > 0)
        glance_afar(intake, now_us);
    update_prospects(intake, now_us);
    plan_make(intake->prospects, intake->order, intake->count,
              wanted < MAX_JOBS_PER_CALL ? wanted : MAX_JOBS_PER_CALL, &plan);
    if (plan.count > 0)
        send_call(intake, &plan, now_us);
    if (could_take_more)
        wait_for_pushes(intake);
    set_alarm(intake);
}

size_t intake_expected(const struct intake *intake)
{
    return intake->expected;
}

int64_t intake_backlog(const struct intake *intake)
{
    int64_t backlog = 0;
    for (size_t i = 0; i < intake->count; i++)
        backlog += source_is_usable(&intake->sources[i]) ? source_backlog(&intake->sources[i]) : 0;
    return backlog;
}

bool intake_is_limited(const struct intake *intake)
{
    return intake->limited_count > 0;
}

bool intake_awaits_takeover(const struct intake *intake, int64_t max_lease_ms)
{
    for (size_t i = 0; i < intake->count; i++)
        if (!intake->sources[i].is_skipped && intake->sources[i].expired_lease_ms <= max_lease_ms)
            return true;
    return false;
}

void intake_set_skipped(struct intake *intake, size_t index, bool is_skipped)
{
    size_t number = intake->prospects[index].group;
    struct group *group = &intake->groups[number];

    if (intake->sources[index].is_skipped == is_skipped)
        return;
    intake->sources[index].is_skipped = is_skipped;
    intake->sources[index].next_look_ms = 0;
    group->count = 0;
    for (size_t i = 0; i < intake->count; i++)
        if (intake->prospects[i].group == number && !intake->sources[i].is_skipped)
            group->notify_keys[group->count++] = source_key(&intake->sources[i], KEY_NOTIFY);
}

void intake_look_again(struct intake *intake, const struct custody *custody)
{
    for (struct source *source = intake->sources; source < intake->sources + intake->count;
         source++)
        if ((!custody || custody == source->custody) && source_backlog(source) == 0)
            source->next_look_ms = 0;
}

bool intake_is_dry(const struct intake *intake, bool wholly)
{
    for (size_t i = 0; i < intake->count; i++)
        if ((wholly || !intake->sources[i].is_skipped) &&
            !source_is_dry(&intake->sources[i], wholly))
            return false;
    return true;
}
