#include "schedule/run/lock.h"

#include "base/identity.h"

#include <stdlib.h>

_Static_assert((int)LOCK_RETRY_MS <= LEASE_WATCH_INTERVAL_MS, "the tries are what feeds the watch");

enum ownership {
    NOT_HELD,
    HELD,      /* or it may be, as a reply was lost */
    SUSPENDED, /* held, but not renewed in time, so its process is stopped */
};

enum activity {
    IDLE,
    ASKING,
    RELEASING, /* the owner is done with it, and it waits only for a reply */
};

struct lock {
    struct context *context;
    char *scope;
    enum lock_reach reach;
    char *holder; /* our name in Redis */
    enum ownership ownership;
    enum activity activity;
    int64_t asked_ms;
    int64_t since_ms; /* on the server's clock */
    struct timer *renewal;

    int64_t safe_until_ms;
    struct process *process;
    struct timer *safety_check;

    const struct lock_listener *listener;
    void *owner;
};

static void ask(struct lock *lock, struct lock_request request, redis_callback *callback)
{
    struct store *store = lock->context->store;

    request.owner = lock->holder;
    request.since_ms = lock->since_ms;
    lock->activity = ASKING;
    lock->asked_ms = monotonic_ms();
    redis_send(store->redis, schedule_ops_lock(store, lock->scope, &request), callback, lock);
}

static void on_released(void *owner, UNUSED struct redis_result *result)
{
    struct lock *lock = owner;

    lock->context->lock_count--;
    timer_free(lock->renewal);
    timer_free(lock->safety_check);
    free(lock->scope);
    free(lock->holder);
    free(lock);
}

/* One try is enough, since the lease ends by itself. */
static void give_up(struct lock *lock)
{
    if (lock->ownership != NOT_HELD)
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
    if (lock->ownership == SUSPENDED && now_ms < lock->safe_until_ms) {
        lock->ownership = HELD;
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
    } else if (lock->process && lock->ownership == HELD) {
        lock->ownership = SUSPENDED;
        lock->listener->on_notice(
            lock->owner,
            "suspended until its lock is renewed, so that it cannot overlap a new run");
    }
}

/* Returns false if the lock was released meanwhile. `state` is filled if Redis answered. */
static bool take_reply(struct lock *lock, const struct redis_result *result,
                       struct lock_state *state)
{
    bool is_wanted = lock->activity != RELEASING;
    bool is_ours = lock->ownership != NOT_HELD || result->outcome == REDIS_IN_DOUBT;

    if (result->outcome == REDIS_ANSWERED) {
        *state = schedule_ops_read_lock(result->reply);
        lease_watch_note(&lock->context->watch, lock->asked_ms, monotonic_ms(), state->server_ms);
        is_ours = span_equals(state->holder, span_of(lock->holder));
    } else {
        lease_watch_note_failure(&lock->context->watch);
    }
    if (!is_ours || lock->ownership == NOT_HELD)
        lock->ownership = is_ours ? HELD : NOT_HELD;
    lock->activity = IDLE;
    if (!is_wanted)
        give_up(lock);
    return is_wanted;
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
    if (!outage_note(&lock->context->outage, result))
        timer_start(lock->renewal, OUTAGE_RETRY_MS);
    else if (lock->ownership != NOT_HELD)
        confirm(lock);
    else
        lose(lock, state.holder);
}

static void renew(void *owner)
{
    ask(owner, (struct lock_request){.action = LOCK_RENEW}, on_renewed);
}

/* Returns the time from which nobody can still hold a lock that looks lapsed or free. */
static int64_t takeover_ms(struct context *context, struct span doubt)
{
    int64_t watched_ms =
        lease_watch_takeover_ms(&context->watch, context->steady_since_ms, LOCK_LEASE_MS);

    if (!doubt.size)
        return watched_ms;

    /* The holder of a lock that Redis has lost knows of no trouble. */
    uint64_t digest = span_hash(SPAN_HASH_START, doubt);
    if (digest != context->doubt_digest) {
        context->doubt_digest = digest;
        context->doubted_ms = monotonic_ms();
    }
    return larger(watched_ms, context->doubted_ms + lease_max_silence_ms(LOCK_LEASE_MS));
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

    lock->context->steady_since_ms = schedule_ops_steady_since_ms(lock->context->store);
    bool may_take_over = takeover_ms(lock->context, state.doubt) <= monotonic_ms();
    if (lock->ownership != NOT_HELD) {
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

struct lock *lock_new(struct context *context, const char *scope, enum lock_reach reach,
                      const struct lock_listener *listener, void *owner)
{
    struct lock *lock = allocate(1, sizeof *lock);

    *lock = (struct lock){
        .context = context,
        .scope = text_copy(scope),
        .reach = reach,
        .holder = identity_new(),
        .renewal = timer_new(context->base, renew, lock),
        .safety_check = timer_new(context->base, check_safety, lock),
        .listener = listener,
        .owner = owner,
    };
    context->lock_count++;
    return lock;
}

void lock_try(struct lock *lock)
{
    const struct context *context = lock->context;
    bool has_reconnected = context->steady_since_ms &&
                           context->steady_since_ms != schedule_ops_steady_since_ms(context->store);

    ask(lock, (struct lock_request){.action = LOCK_TAKE, .has_reconnected = has_reconnected},
        on_tried);
}

bool lock_is_held(const struct lock *lock)
{
    return lock->ownership == HELD;
}

int64_t lock_safe_until_ms(const struct lock *lock)
{
    return lock ? lock->safe_until_ms : NEVER;
}

void lock_attach(struct lock *lock, struct process *process)
{
    if (lock)
        lock->process = process;
}

void lock_release(struct lock *lock)
{
    if (!lock)
        return;
    timer_stop(lock->renewal);
    timer_stop(lock->safety_check);
    if (lock->activity == ASKING)
        lock->activity = RELEASING;
    else
        give_up(lock);
}
