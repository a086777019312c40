#include "worker/pool/pool_session.h"

#include "base/clock.h"
#include "base/identity.h"
#include "core/process/tree.h"
#include "core/redis/lease_timing.h"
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
    const struct station_context *context = ((struct station *)owner)->context;
    context->on_change(context->owner);
}

static void enter(struct station *station, enum station_phase phase)
{
    station->phase = phase;
    announce_change(station);
}

static void on_left(void *owner)
{
    enter(owner, STATION_ENDED);
}

static void leave(struct station *station, const struct error *error)
{
    if (station->phase >= STATION_LEAVING)
        return;
    if (error)
        station->failure = *error;
    station->is_stopping = true;
    timer_stop(station->reconnection);
    enter(station, station->heartbeat ? STATION_LEAVING : STATION_ENDED);
    if (station->heartbeat)
        heartbeat_leave(station->heartbeat, on_left);
}

static void on_pool_end(void *owner, UNUSED struct pool *pool, const struct error *error)
{
    leave(owner, error);
}

static int64_t memory_of(struct station *station)
{
    int64_t now_ms = monotonic_ms();

    if (now_ms >= station->next_measurement_ms) {
        clock_t start = clock(); /* processor time, so that a wait for a core puts nothing off */
        station->memory_bytes =
            tree_resident_bytes(getpid()) + (station->pool ? pool_memory(station->pool) : 0);
        station->next_measurement_ms =
            now_ms + (clock() - start) * MEASUREMENT_SHARE * 1000 / CLOCKS_PER_SEC;
    }
    return station->memory_bytes;
}

static void describe(void *owner, struct worker_status *worker_status)
{
    struct station *station = owner;
    const struct pool_settings *settings = &station->spec->settings;

    worker_status->host = span_of(identity_host());
    worker_status->pid = getpid();
    worker_status->name = span_of(settings->name);
    worker_status->queues = span_of(settings->queues);
    worker_status->state = span_of(station->is_stopping ? "stopping"
                                   : station->is_down   ? "down"
                                   : station->is_paused ? "paused"
                                                        : "working");
    worker_status->concurrency = settings->concurrency;
    worker_status->memory_bytes = memory_of(station);
    worker_status->uptime_ms = monotonic_ms() - station->started_ms;
    if (station->pool) {
        worker_status->problem = span_of(pool_problem(station->pool));
        pool_describe_jobs(station->pool, worker_status);
    }
}

static void on_maintenance(void *owner, bool is_down)
{
    struct station *station = owner;
    const struct pool_settings *settings = &station->spec->settings;

    is_down &= !settings->ignores_maintenance;
    if (is_down != station->is_down)
        log_info("%s%s%s", settings->name ? settings->name : "", settings->name ? ": " : "",
                 is_down ? "taking no jobs in maintenance mode; `queue-ctl up` ends it"
                         : "maintenance mode is over");
    station->is_down = is_down;
    if (station->phase == STATION_JOINING) {
        station->pool = pool_start(&station->pool_context, settings);
        pool_set_occupied(station->pool, station->occupied_slots);
        enter(station, STATION_WORKING);
    }
    station_set_paused(station, station->is_paused);

    /* As artisan does, or the workers that cron starts would pile up. */
    if (is_down && settings->stops_when_empty)
        station_retire(station);
}

static void on_term(void *owner, int64_t end_ms)
{
    pool_set_term(((struct station *)owner)->pool, end_ms);
}

static void on_restart(void *owner)
{
    log_info("told to restart: resident handlers are replaced between jobs");
    station_replace_handlers(owner);
}

static void on_recheck(void *owner)
{
    pool_recheck_jobs(((struct station *)owner)->pool);
}

void station_join(struct station *station)
{
    static const struct heartbeat_listener listener = {describe, on_maintenance, on_term,
                                                       on_restart, on_recheck};
    struct store *store = station->pool_context.store;

    greeting_log(store, &station->spec->settings);
    station->gatherer = gatherer_start(guards_base(station->context->guards), store,
                                       station->spec->settings.queues);
    if (station->spec->lineup->count == 1 && !station->comes_from_reload)
        greeting_hint(store, &station->spec->settings);
    if (station->phase != STATION_CONNECTED)
        return;
    station->heartbeat =
        heartbeat_new(guards_base(station->context->guards), store, &listener, station);
    station->phase = STATION_JOINING;
}

/* Redis may still be starting. But a wrong password stays wrong, and a script is waiting. */
static void on_connected(void *owner, struct redis_result *result)
{
    struct station *station = owner;
    struct error error;

    if (station->phase != STATION_CONNECTING)
        return;
    if (redis_result_check(result, &error) < 0 &&
        (pool_settings_end_when_dry(&station->spec->settings) || redis_result_is_lasting(result))) {
        error.status = EX_UNAVAILABLE;
        leave(station, &error);
    } else if (!outage_note(&station->outage, result)) {
        timer_start(station->reconnection, OUTAGE_RETRY_MS);
        announce_change(station);
    } else if (store_check_queues(station->pool_context.store, station->spec->settings.queues,
                                  &error) < 0) {
        leave(station, &error);
    } else {
        enter(station, STATION_CONNECTED);
    }
}

static void connect_to_redis(void *owner)
{
    struct station *station = owner;
    redis_connect(station->pool_context.store->redis, on_connected, station);
}

struct station *station_new(const struct station_context *context, const struct pool_spec *spec,
                            struct error *error)
{
    struct event_base *base = guards_base(context->guards);
    int64_t timeout_ms = lease_redis_timeout_ms(spec->settings.lease_ms);
    struct store *store = store_new(base, &spec->location, timeout_ms, error);
    if (!store)
        return NULL;

    struct station *station = allocate(1, sizeof *station);
    *station = (struct station){
        .context = context,
        .spec = spec,
        .pool_context = {.store = store,
                         .guards = context->guards,
                         .on_winding_down = announce_change,
                         .on_end = on_pool_end,
                         .owner = station},
        .reconnection = timer_new(base, connect_to_redis, station),
        .started_ms = monotonic_ms(),
    };
    spec->lineup->users++;
    timer_start_soon(station->reconnection);
    return station;
}

void station_free(struct station *station)
{
    pool_free(station->pool);
    gatherer_free(station->gatherer);
    heartbeat_free(station->heartbeat);
    timer_free(station->reconnection);
    store_free(station->pool_context.store);
    lineup_release(station->spec->lineup);
    free(station);
}

static void wind_down(struct station *station, void (*tell)(struct pool *pool))
{
    station->is_stopping = true;
    if (station->phase == STATION_WORKING)
        tell(station->pool);
    else
        leave(station, NULL);
}

void station_stop(struct station *station)
{
    wind_down(station, pool_stop);
}

void station_retire(struct station *station)
{
    wind_down(station, pool_retire);
}

void station_set_paused(struct station *station, bool is_paused)
{
    station->is_paused = is_paused;
    if (station->phase == STATION_WORKING)
        pool_set_paused(station->pool, is_paused || station->is_down);
}

void station_set_occupied(struct station *station, size_t slots)
{
    station->occupied_slots = slots;
    if (station->phase == STATION_WORKING)
        pool_set_occupied(station->pool, slots);
}

void station_replace_handlers(struct station *station)
{
    if (station->phase == STATION_WORKING)
        pool_replace_handlers(station->pool);
}

bool station_has_tried(const struct station *station)
{
    return station->phase >= STATION_WORKING ||
           (station->phase == STATION_CONNECTING && *station->outage.logged.message);
}

const char *station_problem(const struct station *station)
{
    if (station->phase < STATION_WORKING)
        return station_has_tried(station) ? station->outage.logged.message : "it is starting";
    if (station->phase > STATION_WORKING)
        return NULL;

    const char *problem = heartbeat_problem(station->heartbeat);
    return problem ? problem : pool_problem(station->pool);
}
