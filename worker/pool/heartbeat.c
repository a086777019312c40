#include "worker/pool/heartbeat.h"

#include "base/clock.h"
#include "base/identity.h"
#include "core/daemon/log.h"
#include "core/daemon/outage.h"

#include <stdlib.h>

enum {
    LEAVE_TIMEOUT_MS = 1000
};

enum phase {
    PHASE_IDLE,
    PHASE_BEATING, /* a beat is the write of the record, then the read of the orders */
    PHASE_LEAVING,
    PHASE_LEFT,
};

enum membership {
    MEMBER_JOINING,
    MEMBER_REFUSED, /* it is still joining, and the log has said why that fails */
    MEMBER_JOINED,
};

struct heartbeat {
    struct store *store;
    struct fleet_member member;
    const struct heartbeat_listener *listener;
    void *owner;
    struct timer *tick;
    struct redis_waiter *bell;

    struct fleet_orders orders;
    bool has_beaten;
    enum phase phase;
    enum membership membership;
    bool is_urgent;
    char *problem;
    int64_t next_beat_ms; /* monotonic, like the next two */
    int64_t next_join_ms;
    int64_t start_deadline_ms; /* set by the beat under way; 0 if that has failed */
    uint64_t digest;           /* a digest of the last record */

    struct timer *leave_timeout;
    void (*on_left)(void *owner);
};

static bool note_result(struct heartbeat *heartbeat, const struct redis_result *result)
{
    struct error error;

    free(heartbeat->problem);
    heartbeat->problem = NULL;
    if (redis_result_check(result, &error) == 0)
        return true;
    /* A Redis that allows no beats at all is no reason to take no jobs. */
    if (result->outcome != REDIS_REFUSED || !redis_result_is_lasting(result))
        heartbeat->start_deadline_ms = 0;
    if (result->outcome != REDIS_REFUSED) {
        heartbeat->problem = text_copy(error.message);
        heartbeat->next_beat_ms = 0;
    } else if (heartbeat->membership == MEMBER_JOINING) {
        heartbeat->membership = MEMBER_REFUSED;
        log_warning("queue-ctl may not see or steer this worker for now: %s", error.message);
    }
    return false;
}

static void obey(struct heartbeat *heartbeat, struct fleet_orders orders)
{
    const struct heartbeat_listener *listener = heartbeat->listener;
    struct fleet_orders last = heartbeat->orders;
    bool is_first = !heartbeat->has_beaten;

    heartbeat->orders = orders;
    heartbeat->has_beaten = true;
    heartbeat->is_urgent |= orders.serial != last.serial;
    if (is_first || !orders.down != !last.down)
        listener->on_maintenance(heartbeat->owner, orders.down);
    if (!is_first && orders.restart && orders.restart != last.restart)
        listener->on_restart(heartbeat->owner);
    if (!is_first && orders.recheck && orders.recheck != last.recheck)
        listener->on_recheck(heartbeat->owner);
}

/* Where the orders have a shard of their own, its outage must not stop the queues of the others. */
static void extend_start_deadline(const struct heartbeat *heartbeat)
{
    const struct store *store = heartbeat->store;

    if (!redis_keys_go_together(store->redis, heartbeat->member.record_key, store->prefix))
        heartbeat->listener->on_start_deadline(heartbeat->owner, NEVER);
    else if (heartbeat->start_deadline_ms > 0)
        heartbeat->listener->on_start_deadline(heartbeat->owner, heartbeat->start_deadline_ms);
}

static void on_orders(void *owner, struct redis_result *result)
{
    struct heartbeat *heartbeat = owner;
    bool is_answered = note_result(heartbeat, result);

    if (heartbeat->phase >= PHASE_LEAVING)
        return;
    heartbeat->phase = PHASE_IDLE;
    obey(heartbeat, is_answered ? fleet_orders_read(result->reply) : heartbeat->orders);
    extend_start_deadline(heartbeat);
    if (heartbeat->is_urgent)
        timer_start_soon(heartbeat->tick);
    else if (heartbeat->problem)
        timer_start(heartbeat->tick, OUTAGE_RETRY_MS);
}

/* Reading comes second: whoever gives an order either finds our record, or we find the order. */
static void on_written(void *owner, struct redis_result *result)
{
    struct heartbeat *heartbeat = owner;
    bool is_joining = heartbeat->membership != MEMBER_JOINED;

    if (!note_result(heartbeat, result) || !fleet_beat_was_kept(result->reply)) {
        if (!is_joining) {
            heartbeat->membership = MEMBER_JOINING;
            heartbeat->is_urgent = true;
            heartbeat->start_deadline_ms = 0;
        }
    } else if (is_joining) {
        heartbeat->next_join_ms = monotonic_ms() + FLEET_REJOIN_MS;
        heartbeat->membership = MEMBER_JOINED;
    }
    /* A server that has not answered the write would keep us waiting as long for the read. */
    if (result->outcome == REDIS_UNSENT || result->outcome == REDIS_IN_DOUBT)
        on_orders(heartbeat, result);
    else if (heartbeat->phase == PHASE_BEATING)
        redis_send(heartbeat->store->redis, fleet_orders_request(heartbeat->store), on_orders,
                   heartbeat);
}

static uint64_t digest_of(const struct worker_status *worker_status)
{
    uint64_t counts =
        SPAN_HASH_START + (uint64_t)worker_status->done * 2 + (worker_status->busy > 0);
    return span_hash(span_hash(counts, worker_status->state), worker_status->problem);
}

static void beat(struct heartbeat *heartbeat, struct worker_status *worker_status)
{
    int64_t now_ms = monotonic_ms();
    struct buffer record = {0};

    worker_status->obeyed = heartbeat->orders.serial;
    json_write(&record, worker_status_json(worker_status));
    if (heartbeat->membership == MEMBER_JOINED && now_ms >= heartbeat->next_join_ms)
        heartbeat->membership = MEMBER_JOINING;
    redis_send(heartbeat->store->redis,
               (heartbeat->membership == MEMBER_JOINED ? fleet_beat : fleet_join)(
                   &heartbeat->member, buffer_span(&record)),
               on_written, heartbeat);
    buffer_free(&record);

    heartbeat->digest = digest_of(worker_status);
    heartbeat->next_beat_ms = now_ms + FLEET_IDLE_BEAT_MS - FLEET_TICK_MS / 2;
    heartbeat->start_deadline_ms = now_ms + FLEET_SILENCE_MS;
    heartbeat->phase = PHASE_BEATING;
    heartbeat->is_urgent = false;
}

static void wait_for_bell(struct heartbeat *heartbeat)
{
    redis_waiter_arm(heartbeat->bell, (const char *const[]){heartbeat->member.bell_key}, 1);
}

static void tick(void *owner)
{
    struct heartbeat *heartbeat = owner;
    struct worker_status worker_status = {0};

    timer_start(heartbeat->tick, FLEET_TICK_MS);
    wait_for_bell(heartbeat);
    if (heartbeat->phase != PHASE_IDLE)
        return;
    heartbeat->listener->describe(heartbeat->owner, &worker_status);
    if (heartbeat->is_urgent || worker_status.busy > 0 ||
        digest_of(&worker_status) != heartbeat->digest || monotonic_ms() >= heartbeat->next_beat_ms)
        beat(heartbeat, &worker_status);
}

static void on_bell(void *owner, struct span key)
{
    struct heartbeat *heartbeat = owner;

    if (!key.data) {
        wait_for_bell(heartbeat);
        return;
    }
    heartbeat->is_urgent = true;
    timer_start_soon(heartbeat->tick);
}

static void finish_leaving(void *owner)
{
    struct heartbeat *heartbeat = owner;

    if (heartbeat->phase == PHASE_LEAVING)
        heartbeat->on_left(heartbeat->owner);
    heartbeat->phase = PHASE_LEFT;
}

struct heartbeat *heartbeat_new(struct event_base *base, struct store *store,
                                const struct heartbeat_listener *listener, void *owner)
{
    struct heartbeat *heartbeat = allocate(1, sizeof *heartbeat);
    char *id = identity_new();

    *heartbeat = (struct heartbeat){
        .store = store,
        .listener = listener,
        .owner = owner,
        .tick = timer_new(base, tick, heartbeat),
        .leave_timeout = timer_new(base, finish_leaving, heartbeat),
        .bell = redis_waiter_new(store->redis, on_bell, heartbeat),
    };
    fleet_member_init(&heartbeat->member, store, span_of(id));
    free(id);
    timer_start_soon(heartbeat->tick);
    return heartbeat;
}

void heartbeat_free(struct heartbeat *heartbeat)
{
    if (!heartbeat)
        return;
    redis_waiter_free(heartbeat->bell);
    timer_free(heartbeat->tick);
    timer_free(heartbeat->leave_timeout);
    fleet_member_free(&heartbeat->member);
    free(heartbeat->problem);
    free(heartbeat);
}

const char *heartbeat_problem(const struct heartbeat *heartbeat)
{
    return heartbeat->problem;
}

static void on_removed(void *owner, UNUSED struct redis_result *result)
{
    finish_leaving(owner);
}

void heartbeat_leave(struct heartbeat *heartbeat, void (*on_left)(void *owner))
{
    redis_waiter_free(heartbeat->bell);
    heartbeat->bell = NULL;
    timer_stop(heartbeat->tick);
    heartbeat->on_left = on_left;
    heartbeat->phase = PHASE_LEAVING;
    timer_start(heartbeat->leave_timeout, LEAVE_TIMEOUT_MS);
    redis_send(heartbeat->store->redis, fleet_leave(&heartbeat->member), on_removed, heartbeat);
}
