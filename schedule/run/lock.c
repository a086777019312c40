#include "schedule/run/lock.h"

#include "base/identity.h"

#include <stdlib.h>

_Static_assert((int)LOCK_RETRY_MS <= LEASE_WATCH_INTERVAL_MS, "the tries are what feeds the watch");

struct lock {
    struct site *site;
    char *scope;
    enum lock_reach reach;
    char *holder;     /* us */
    bool may_be_held; /* also if a reply was lost */
    bool is_asking;
    int64_t asked_ms;
    int64_t since_ms; /* on the server's clock */
    struct timer *renewal;

    int64_t safe_until_ms;
    struct process *process;
    struct timer *safety_check;
    bool has_told_of_suspension;

    const struct lock_listener *listener; /* NULL once released */
    void *owner;
};

static void ask(struct lock *lock, struct lock_request request, redis_callback *callback)
{
    struct store *store = lock->site->store;

    request.owner = lock->holder;
    request.since_ms = lock->since_ms;
    lock->is_asking = true;
    lock->asked_ms = monotonic_ms();
    redis_send(store->redis, schedule_ops_lock(store, lock->scope, &request), callback, lock);
}

static void on_released(void *owner, UNUSED struct redis_result *result)
{
    struct lock *lock = owner;

    lock->site->lock_count--;
    timer_free(lock->renewal);
    timer_free(lock->safety_check);
    free(lock->scope);
    free(lock->holder);
    free(lock);
}

/* One try is enough, since the lease ends by itself. */
static void give_up(struct lock *lock)
{
    if (lock->may_be_held)
        ask(lock, (struct lock_request){.action = LOCK_RELEASE}, on_released);
    else
        on_released(lock, NULL);
}

static void extend_safety(struct lock *lock, int64_t until_ms)
{
    int64_t now_ms = monotonic_ms();

    lock->safe_until_ms = larger(lock->safe_until_ms, until_ms);
    timer_start_at(lock->safety_check,
                   lock->reach == LOCK_THIS_HOST ? now_ms + LEASE_WATCH_INTERVAL_MS : until_ms);
    if (!lock->process)
        return;
    process_allow_until(lock->process, lock->safe_until_ms);
    if (lock->has_told_of_suspension && now_ms < lock->safe_until_ms) {
        lock->has_told_of_suspension = false;
        lock->listener->on_notice(lock->owner, "resumed, as its lock is still its own");
    }
}

/*
 * This host's own lock is at risk only if we are frozen. So it stays safe while we run, for as long
 * as another scheduler would wait if Redis came back now.
 */
static void check_safety(void *owner)
{
    struct lock *lock = owner;
    int64_t now_ms = monotonic_ms();

    if (now_ms < lock->safe_until_ms) {
        extend_safety(lock, now_ms + lease_reconnect_ms(LOCK_LEASE_MS));
    } else if (lock->process && !lock->has_told_of_suspension) {
        lock->has_told_of_suspension = true;
        lock->listener->on_notice(
            lock->owner,
            "suspended until its lock is renewed, so that it cannot overlap a new run");
    }
}

/* Returns whether anyone still cares. `state` is filled if Redis answered. */
static bool take_reply(struct lock *lock, const struct redis_result *result,
                       struct lock_state *state)
{
    lock->is_asking = false;
    if (result->outcome == REDIS_ANSWERED) {
        *state = schedule_ops_read_lock(result->reply);
        lease_watch_note(&lock->site->watch, lock->asked_ms, monotonic_ms(), state->server_ms);
        lock->may_be_held = span_equals(state->holder, span_of(lock->holder));
    } else {
        lease_watch_note_failure(&lock->site->watch);
        lock->may_be_held |= result->outcome == REDIS_IN_DOUBT;
    }
    if (lock->listener)
        return true;
    give_up(lock);
    return false;
}

static void confirm(struct lock *lock)
{
    timer_start_at(lock->renewal, lock->asked_ms + lease_renewal_ms(LOCK_LEASE_MS));
    extend_safety(lock, lock->asked_ms + lease_safe_ms(LOCK_LEASE_MS));
}

static void lose(struct lock *lock, struct span taker)
{
    char *reason = text_format("its lock was taken%s%.*s", taker.size ? " by " : " away",
                               SPAN_ARGS(holder_process(taker)));

    timer_stop(lock->safety_check);
    if (lock->listener->on_lost)
        lock->listener->on_lost(lock->owner, reason);
    free(reason);
}

static void on_renewed(void *owner, struct redis_result *result)
{
    struct lock *lock = owner;
    struct lock_state state = {0};

    if (!take_reply(lock, result, &state))
        return;
    if (!outage_note(&lock->site->outage, result))
        timer_start(lock->renewal, OUTAGE_RETRY_MS);
    else if (lock->may_be_held)
        confirm(lock);
    else
        lose(lock, state.holder);
}

static void renew(void *owner)
{
    ask(owner, (struct lock_request){.action = LOCK_RENEW}, on_renewed);
}

/* From when nobody can still hold a lock that looks lapsed or free. */
static int64_t takeover_ms(struct site *site, struct span doubt)
{
    int64_t watched_ms =
        lease_watch_takeover_ms(&site->watch, site->steady_since_ms, LOCK_LEASE_MS);

    if (!doubt.size)
        return watched_ms;

    /* The holder of a lock that Redis has lost knows of no trouble. */
    uint64_t digest = span_hash(SPAN_HASH_START, doubt);
    if (digest != site->doubt_digest) {
        site->doubt_digest = digest;
        site->doubted_ms = monotonic_ms();
    }
    return larger(watched_ms, site->doubted_ms + lease_max_silence_ms(LOCK_LEASE_MS));
}

static void answer_naming(struct lock *lock, enum lock_answer answer, struct span holder)
{
    char *process = holder.size ? span_copy(holder_process(holder)) : NULL;

    lock->listener->on_answer(lock->owner, answer, process);
    free(process);
}

static void on_tried(void *owner, struct redis_result *result)
{
    struct lock *lock = owner;
    struct lock_state state = {0};
    struct error error;

    if (!take_reply(lock, result, &state))
        return;
    if (redis_result_check(result, &error) < 0) {
        lock->listener->on_answer(lock->owner, LOCK_UNREACHABLE, error.message);
        return;
    }

    lock->site->steady_since_ms = schedule_ops_steady_since_ms(lock->site->store);
    bool may_take_over = takeover_ms(lock->site, state.doubt) <= monotonic_ms();
    if (lock->may_be_held) {
        lock->since_ms = state.since_ms;
        confirm(lock);
        answer_naming(lock, LOCK_WON,
                      span_equals(state.predecessor, state.holder) ? NO_SPAN : state.predecessor);
    } else if (state.holder.size && !state.lapsed_expiry.size) {
        answer_naming(lock, LOCK_BUSY, state.holder);
    } else if (may_take_over) {
        ask(lock,
            (struct lock_request){.action = LOCK_TAKE,
                                  .abandoned_expiry = state.lapsed_expiry,
                                  .settled_doubt = state.doubt},
            on_tried);
    } else {
        lock->listener->on_answer(
            lock->owner, LOCK_UNSETTLED,
            state.doubt.size ? "Redis is new or may have lost locks, so holders get time to renew"
                             : "a holder of its lock had to be given time to renew");
    }
}

struct lock *lock_new(struct site *site, const char *scope, enum lock_reach reach,
                      const struct lock_listener *listener, void *owner)
{
    struct lock *lock = allocate(1, sizeof *lock);

    *lock = (struct lock){
        .site = site,
        .scope = text_copy(scope),
        .reach = reach,
        .holder = identity_new(),
        .renewal = timer_new(site->base, renew, lock),
        .safety_check = timer_new(site->base, check_safety, lock),
        .listener = listener,
        .owner = owner,
    };
    site->lock_count++;
    return lock;
}

void lock_try(struct lock *lock)
{
    const struct site *site = lock->site;
    bool has_reconnected =
        site->steady_since_ms && site->steady_since_ms != schedule_ops_steady_since_ms(site->store);

    ask(lock, (struct lock_request){.action = LOCK_TAKE, .has_reconnected = has_reconnected},
        on_tried);
}

int64_t lock_safe_until_ms(const struct lock *lock)
{
    return lock->safe_until_ms;
}

void lock_attach(struct lock *lock, struct process *process)
{
    lock->process = process;
}

void lock_release(struct lock *lock)
{
    if (!lock)
        return;
    lock->listener = NULL;
    timer_stop(lock->renewal);
    timer_stop(lock->safety_check);
    if (!lock->is_asking)
        give_up(lock);
}
