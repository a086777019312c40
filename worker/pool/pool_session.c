#include "worker/pool/pool_session.h"

#include "base/clock.h"
#include "base/identity.h"
#include "core/lease/lease_timing.h"
#include "core/process/tree.h"
#include "core/startup/location.h"
#include "worker/config/banner.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    /* Measuring memory reads /proc for each process, so it gets this small share of our time. */
    MEASUREMENT_SHARE = 500,
};

static void announce_change(void *owner)
{
    const struct session_context *context = ((struct pool_session *)owner)->context;
    context->on_change(context->owner);
}

static void enter(struct pool_session *session, enum session_phase phase)
{
    session->phase = phase;
    announce_change(session);
}

static void on_left(void *owner)
{
    enter(owner, SESSION_ENDED);
}

static void leave(struct pool_session *session, const struct error *error)
{
    if (session->phase >= SESSION_LEAVING)
        return;
    if (error)
        session->failure = *error;
    session->is_stopping = true;
    timer_stop(session->reconnection);
    enter(session, session->heartbeat ? SESSION_LEAVING : SESSION_ENDED);
    if (session->heartbeat)
        heartbeat_leave(session->heartbeat, on_left);
}

static void on_pool_end(void *owner, UNUSED struct pool *pool, const struct error *error)
{
    leave(owner, error);
}

static int64_t memory_of(struct pool_session *session)
{
    int64_t now_ms = monotonic_ms();

    if (now_ms >= session->next_measurement_ms) {
        clock_t start = clock(); /* processor time, so that a wait for a core puts nothing off */
        session->memory_bytes =
            tree_resident_bytes(getpid()) + (session->pool ? pool_memory(session->pool) : 0);
        session->next_measurement_ms =
            now_ms + (clock() - start) * MEASUREMENT_SHARE * 1000 / CLOCKS_PER_SEC;
    }
    return session->memory_bytes;
}

static void describe(void *owner, struct worker_status *worker_status)
{
    struct pool_session *session = owner;
    const struct pool_settings *settings = &session->spec->settings;

    worker_status->host = span_of(identity_host());
    worker_status->pid = getpid();
    worker_status->name = span_of(settings->name);
    worker_status->queues = span_of(settings->queues);
    worker_status->state = span_of(session->is_stopping ? "stopping"
                                   : session->is_down   ? "down"
                                   : session->is_paused ? "paused"
                                                        : "working");
    worker_status->concurrency = settings->concurrency;
    worker_status->memory_bytes = memory_of(session);
    worker_status->uptime_ms = monotonic_ms() - session->started_ms;
    if (session->pool) {
        worker_status->problem = span_of(pool_problem(session->pool));
        pool_describe_jobs(session->pool, worker_status);
    }
}

static void on_maintenance(void *owner, bool is_down)
{
    struct pool_session *session = owner;
    const struct pool_settings *settings = &session->spec->settings;

    is_down &= !settings->ignores_maintenance;
    if (is_down != session->is_down)
        log_info("%s%s%s", settings->name ? settings->name : "", settings->name ? ": " : "",
                 is_down ? "taking no jobs in maintenance mode; `queue-ctl up` ends it"
                         : "maintenance mode is over");
    session->is_down = is_down;
    if (session->phase == SESSION_JOINING) {
        session->pool = pool_start(&session->pool_context, settings);
        pool_set_occupied(session->pool, session->occupied_slots);
        enter(session, SESSION_WORKING);
    }
    session_set_paused(session, session->is_paused);

    /* As artisan does, or the workers that cron starts would pile up. */
    if (is_down && settings->stops_when_empty)
        session_retire(session);
}

static void on_start_deadline(void *owner, int64_t end_ms)
{
    pool_set_start_deadline(((struct pool_session *)owner)->pool, end_ms);
}

static void on_restart(void *owner)
{
    log_info("told to restart: resident handlers are replaced between jobs");
    session_replace_handlers(owner);
}

static void on_recheck(void *owner)
{
    pool_recheck_jobs(((struct pool_session *)owner)->pool);
}

void session_join(struct pool_session *session)
{
    static const struct heartbeat_listener listener = {describe, on_maintenance, on_start_deadline,
                                                       on_restart, on_recheck};
    struct store *store = session->pool_context.store;

    banner_log(store, &session->spec->settings);
    session->other = other_spelling_start(guards_base(session->context->guards), store,
                                          session->spec->settings.queues);
    if (session->spec->config->count == 1 && !session->comes_from_reload)
        banner_hint(store, &session->spec->settings);
    if (session->phase != SESSION_CONNECTED)
        return;
    session->heartbeat =
        heartbeat_new(guards_base(session->context->guards), store, &listener, session);
    session->phase = SESSION_JOINING;
}

/* Redis may still be starting. But a wrong password stays wrong, and a script is waiting. */
static void on_connected(void *owner, struct redis_result *result)
{
    struct pool_session *session = owner;
    struct error error;

    if (session->phase != SESSION_CONNECTING)
        return;
    if (redis_result_check(result, &error) < 0 &&
        (pool_settings_end_when_dry(&session->spec->settings) || redis_result_is_lasting(result))) {
        error.status = EX_UNAVAILABLE;
        leave(session, &error);
    } else if (!outage_note(&session->outage, result)) {
        timer_start(session->reconnection, OUTAGE_RETRY_MS);
        announce_change(session);
    } else if (store_check_queues(session->pool_context.store, session->spec->settings.queues,
                                  &error) < 0) {
        leave(session, &error);
    } else {
        enter(session, SESSION_CONNECTED);
    }
}

static void connect_to_redis(void *owner)
{
    struct pool_session *session = owner;
    redis_connect(session->pool_context.store->redis, on_connected, session);
}

struct pool_session *session_new(const struct session_context *context,
                                 const struct pool_spec *spec, struct error *error)
{
    struct event_base *base = guards_base(context->guards);
    int64_t timeout_ms = lease_redis_timeout_ms(spec->settings.lease_ms);
    struct store *store = location_new_store(&spec->location, base, timeout_ms, error);
    if (!store)
        return NULL;

    struct pool_session *session = allocate(1, sizeof *session);
    *session = (struct pool_session){
        .context = context,
        .spec = spec,
        .pool_context = {.store = store,
                         .guards = context->guards,
                         .on_winding_down = announce_change,
                         .on_end = on_pool_end,
                         .owner = session},
        .reconnection = timer_new(base, connect_to_redis, session),
        .started_ms = monotonic_ms(),
    };
    spec->config->users++;
    timer_start_soon(session->reconnection);
    return session;
}

void session_free(struct pool_session *session)
{
    pool_free(session->pool);
    other_spelling_free(session->other);
    heartbeat_free(session->heartbeat);
    timer_free(session->reconnection);
    store_free(session->pool_context.store);
    pool_config_release(session->spec->config);
    free(session);
}

static void wind_down(struct pool_session *session, void (*tell)(struct pool *pool))
{
    session->is_stopping = true;
    if (session->phase == SESSION_WORKING)
        tell(session->pool);
    else
        leave(session, NULL);
}

void session_stop(struct pool_session *session)
{
    wind_down(session, pool_stop);
}

void session_retire(struct pool_session *session)
{
    wind_down(session, pool_retire);
}

void session_set_paused(struct pool_session *session, bool is_paused)
{
    session->is_paused = is_paused;
    if (session->phase == SESSION_WORKING)
        pool_set_paused(session->pool, is_paused || session->is_down);
}

void session_set_occupied(struct pool_session *session, size_t slots)
{
    session->occupied_slots = slots;
    if (session->phase == SESSION_WORKING)
        pool_set_occupied(session->pool, slots);
}

void session_replace_handlers(struct pool_session *session)
{
    if (session->phase == SESSION_WORKING)
        pool_replace_handlers(session->pool);
}

bool session_has_tried(const struct pool_session *session)
{
    return session->phase >= SESSION_WORKING ||
           (session->phase == SESSION_CONNECTING && *session->outage.logged.message);
}

const char *session_problem(const struct pool_session *session)
{
    if (session->phase < SESSION_WORKING)
        return session_has_tried(session) ? session->outage.logged.message : "it is starting";
    if (session->phase > SESSION_WORKING)
        return NULL;

    const char *problem = heartbeat_problem(session->heartbeat);
    return problem ? problem : pool_problem(session->pool);
}
