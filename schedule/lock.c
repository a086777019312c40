#include "schedule/lock.h"

#include "core/app/clock.h"
#include "core/app/identity.h"
#include "core/redis/lease_timing.h"

#include <stdlib.h>

enum {
    RENEWAL_MS = 1000
};

struct lock {
    struct site *site;
    char *scope;
    char *holder;     /* us */
    bool may_be_held; /* also if a reply was lost */
    bool is_asking;
    int64_t asked_ms;
    int64_t safe_until_ms;
    struct timer *renewal;
    const struct lock_listener *listener; /* NULL once released */
    void *owner;
};

static void ask(struct lock *lock, enum lock_action action, redis_callback *callback)
{
    struct store *store = lock->site->store;

    lock->is_asking = true;
    lock->asked_ms = monotonic_ms();
    redis_send(store->redis, scheduling_lock(store, lock->scope, action, lock->holder), callback,
               lock);
}

static void on_released(void *owner, UNUSED struct redis_result *result)
{
    struct lock *lock = owner;

    lock->site->lock_count--;
    timer_free(lock->renewal);
    free(lock->scope);
    free(lock->holder);
    free(lock);
}

/* One try is enough, since the lease ends by itself. */
static void give_up(struct lock *lock)
{
    if (lock->may_be_held)
        ask(lock, LOCK_RELEASE, on_released);
    else
        on_released(lock, NULL);
}

/* Returns whether anyone still cares. `state` is filled if Redis answered. */
static bool take_reply(struct lock *lock, const struct redis_result *result,
                       struct lock_state *state)
{
    lock->is_asking = false;
    if (result->outcome == REDIS_ANSWERED) {
        *state = scheduling_read_lock(result->reply);
        lock->may_be_held = span_equals(state->holder, span_of(lock->holder));
        lock->safe_until_ms =
            lock->may_be_held ? lock->asked_ms + lease_safe_ms(LOCK_LEASE_MS) : NEVER;
    } else if (result->outcome == REDIS_IN_DOUBT) {
        lock->may_be_held = true;
    }
    if (lock->listener)
        return true;
    give_up(lock);
    return false;
}

static void on_renewed(void *owner, struct redis_result *result)
{
    struct lock *lock = owner;
    struct lock_state state = {0};

    if (!take_reply(lock, result, &state))
        return;

    bool is_answered = outage_note(&lock->site->outage, result);
    if (lock->may_be_held) {
        timer_start(lock->renewal, is_answered ? RENEWAL_MS : OUTAGE_RETRY_MS);
        if (is_answered && lock->listener->on_extended)
            lock->listener->on_extended(lock->owner);
        return;
    }
    char *reason = text_format("its lock was taken%s%.*s", state.holder.size ? " by " : " away",
                               SPAN_ARGS(holder_process(state.holder)));
    if (lock->listener->on_lost)
        lock->listener->on_lost(lock->owner, reason);
    free(reason);
}

static void renew(void *owner)
{
    ask(owner, LOCK_RENEW, on_renewed);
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
    } else if (lock->may_be_held) {
        bool had_lapsed = state.predecessor.size && !span_equals(state.predecessor, state.holder);
        char *loser = had_lapsed ? span_copy(holder_process(state.predecessor)) : NULL;
        timer_start(lock->renewal, RENEWAL_MS);
        lock->listener->on_answer(lock->owner, LOCK_WON, loser);
        free(loser);
    } else if (state.is_live) {
        char *holder = span_copy(holder_process(state.holder));
        lock->listener->on_answer(lock->owner, LOCK_BUSY, holder);
        free(holder);
    } else {
        lock->listener->on_answer(lock->owner, LOCK_UNSETTLED,
                                  "a holder of its lock had to be given time to renew");
    }
}

/*
 * After an outage a lock may have lapsed, or be gone, though its holder lives. One who has only
 * just started knows of no outage, and takes a free lock at once.
 */
static enum lock_action what_to_take(const struct site *site)
{
    int64_t settled_ms = monotonic_ms() - RECLAIM_WAIT_MS;

    if (scheduling_steady_since_ms(site->store) <= settled_ms)
        return LOCK_TAKE_ANY;
    return site->connected_ms > settled_ms ? LOCK_TAKE_FREE : LOCK_TAKE_NONE;
}

struct lock *lock_new(struct site *site, const char *scope, const struct lock_listener *listener,
                      void *owner)
{
    struct lock *lock = allocate(1, sizeof *lock);

    *lock = (struct lock){
        .site = site,
        .scope = text_copy(scope),
        .holder = identity_new(),
        .renewal = timer_new(site->base, renew, lock),
        .listener = listener,
        .owner = owner,
    };
    site->lock_count++;
    return lock;
}

void lock_try(struct lock *lock)
{
    ask(lock, what_to_take(lock->site), on_tried);
}

int64_t lock_safe_until_ms(const struct lock *lock)
{
    return lock->safe_until_ms;
}

void lock_release(struct lock *lock)
{
    if (!lock)
        return;
    lock->listener = NULL;
    timer_stop(lock->renewal);
    if (!lock->is_asking)
        give_up(lock);
}
