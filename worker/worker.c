#include "worker/worker.h"

#include "core/daemon/sd_notify.h"
#include "core/daemon/status_socket.h"
#include "worker/pool/pool_session.h"

#include <stdlib.h>

TAILQ_HEAD(station_list, station);

struct worker {
    const struct command_line *line;
    struct lineup *lineup; /* the first: what a reload cannot change comes from it */
    struct station_context context;
    struct station_list stations; /* the oldest first */
    struct service *service;
    struct status_socket *status_socket;
    struct event **signals;
    struct buffer pools, names, problem; /* for the beacon */

    bool has_started;
    bool is_paused;
    bool is_stopping;
    bool must_reload;
    bool has_news; /* the loop is to return, for what no callback may do */
    struct error failure;
};

static void on_change(void *owner)
{
    ((struct worker *)owner)->has_news = true;
}

static void stop(struct worker *worker)
{
    struct station *station;

    if (!worker->is_stopping)
        service_stopping(worker->service);
    worker->is_stopping = worker->has_news = true;
    TAILQ_FOREACH (station, &worker->stations, entry)
        station_stop(station);
}

static void set_paused(struct worker *worker, bool is_paused)
{
    struct station *station;

    if (worker->is_paused != is_paused)
        log_info(is_paused ? "paused; CONT resumes" : "resumed");
    worker->is_paused = is_paused;
    TAILQ_FOREACH (station, &worker->stations, entry)
        station_set_paused(station, is_paused);
}

static void on_signal(evutil_socket_t signal, UNUSED short what, void *owner)
{
    struct worker *worker = owner;

    if (signal == SIGUSR2 || signal == SIGCONT) {
        set_paused(worker, signal == SIGUSR2);
    } else if (signal == SIGHUP) {
        worker->must_reload = worker->has_news = true;
    } else if (signal != STATUS_SOCKET_DRAIN_SIGNAL || !worker->is_stopping) {
        log_info("stopping: running jobs may finish, unless another signal comes");
        stop(worker);
    }
}

static void add_to_list(struct buffer *list, const char *separator, const char *item)
{
    if (item && *item)
        buffer_printf(list, "%s%s", list->size > 0 ? separator : "", item);
}

static void describe(void *owner, struct status_socket_report *report)
{
    struct worker *worker = owner;
    const struct station *station;

    worker->pools.size = worker->names.size = worker->problem.size = 0;
    TAILQ_FOREACH (station, &worker->stations, entry) {
        add_to_list(&worker->pools, ",", station->spec->key);
        add_to_list(&worker->names, ",", station->spec->settings.name);

        const char *problem = station_problem(station);
        if (problem && worker->problem.size == 0) {
            add_to_list(&worker->problem, "", station->spec->key);
            add_to_list(&worker->problem, ": ", problem);
        }
    }
    *report = (struct status_socket_report){
        .has_started = worker->has_started,
        .is_stopping = worker->is_stopping,
        .pools = worker->lineup->is_selection ? buffer_text(&worker->pools) : "*",
        .names = buffer_text(&worker->names),
        .log = worker->lineup->log.path ? worker->lineup->log.path : "",
        .problem = buffer_text(&worker->problem),
    };
}

static void free_stations(struct station_list *stations)
{
    for (struct station *station, *next = TAILQ_FIRST(stations); (station = next);) {
        next = TAILQ_NEXT(station, entry);
        station_free(station);
    }
    TAILQ_INIT(stations);
}

static bool is_same_pool(const struct pool_spec *a, const struct pool_spec *b)
{
    return strcmp(a->key, b->key) == 0;
}

static bool runs_as(const struct station *station, const struct pool_spec *spec)
{
    return !station->is_stopping && is_same_pool(station->spec, spec) &&
           strcmp(station->spec->digest, spec->digest) == 0;
}

/* Makes a station for each pool that does not run as the lineup has it: all, or on failure none. */
static int make_stations(struct worker *worker, const struct lineup *lineup,
                         struct station_list *made, struct error *error)
{
    for (const struct pool_spec *spec = lineup->specs; spec < lineup->specs + lineup->count;
         spec++) {
        struct station *station;
        TAILQ_FOREACH (station, &worker->stations, entry)
            if (runs_as(station, spec))
                break;
        if (station)
            continue;

        station = station_new(&worker->context, spec, error);
        if (!station) {
            free_stations(made);
            return -1;
        }
        station->comes_from_reload = lineup != worker->lineup;
        station_set_paused(station, worker->is_paused);
        TAILQ_INSERT_TAIL(made, station, entry);
    }
    return 0;
}

/* A pool that has changed works on until its successor has connected. */
static void adapt(struct station *station, const struct lineup *lineup)
{
    const struct pool_spec *spec = lineup->specs, *end = spec + lineup->count;

    while (spec < end && !is_same_pool(spec, station->spec))
        spec++;
    if (spec < end && runs_as(station, spec))
        station_replace_handlers(station);
    else if (spec == end || station->phase != STATION_WORKING)
        station_retire(station);
}

static int apply_file(struct worker *worker, struct error *error)
{
    struct station_list made = TAILQ_HEAD_INITIALIZER(made);
    struct lineup *lineup = lineup_read(worker->line, error);
    struct station *station;

    if (!lineup)
        return -1;
    int status = lineup->is_from_file
                     ? make_stations(worker, lineup, &made, error)
                     : fail(error, EX_CONFIG, "the file has no pool for this worker any more");
    if (status == 0) {
        TAILQ_FOREACH (station, &worker->stations, entry)
            adapt(station, lineup);
        TAILQ_CONCAT(&worker->stations, &made, entry);
        log_info("reloaded %s", lineup->config->path);
    }
    lineup_release(lineup);
    return status;
}

static void reload(struct worker *worker)
{
    const char *status = "working";
    struct error error;

    service_reloading(worker->service);
    if (!worker->lineup->is_from_file) {
        station_replace_handlers(TAILQ_FIRST(&worker->stations));
    } else if (apply_file(worker, &error) < 0) {
        log_error("%s; the pools go on as they were", error.message);
        status = error.message;
    }
    service_ready(worker->service, status);
}

/* Retires the stations that this one replaces, and leaves their jobs the slots that they are in. */
static void take_over(struct worker *worker, struct station *successor)
{
    size_t occupied = 0;

    for (struct station *station = TAILQ_FIRST(&worker->stations); station != successor;
         station = TAILQ_NEXT(station, entry)) {
        if (station->phase != STATION_WORKING || !is_same_pool(station->spec, successor->spec))
            continue;
        if (!station->is_stopping)
            station_retire(station);
        occupied += pool_busy_count(station->pool);
    }
    station_set_occupied(successor, occupied);
}

/* A pool that fails takes the others with it, so that whoever started us learns of it. */
static void bury(struct worker *worker, struct station *station)
{
    struct error *failure = &station->failure;

    TAILQ_REMOVE(&worker->stations, station, entry);
    if (failure->status && *station->spec->key)
        error_prefix(failure, "pool %s", station->spec->key);
    if (failure->status && station->comes_from_reload && !station->pool &&
        !TAILQ_EMPTY(&worker->stations)) {
        log_error("%s; the change to it is not applied", failure->message);
    } else if (failure->status && !worker->failure.status) {
        worker->failure = *failure;
        if (!worker->is_stopping)
            stop(worker);
    }
    station_free(station);
}

static void tend(struct worker *worker)
{
    bool have_all_tried = true;
    struct station *station;

    for (struct station *next = TAILQ_FIRST(&worker->stations); (station = next);) {
        next = TAILQ_NEXT(station, entry);
        if (worker->is_stopping && !station->is_stopping)
            station_stop(station);
        if (station->phase == STATION_CONNECTED)
            station_join(station);
        if (station->phase == STATION_ENDED)
            bury(worker, station);
    }
    if (worker->is_stopping || TAILQ_EMPTY(&worker->stations))
        return;
    if (worker->must_reload) {
        worker->must_reload = false;
        reload(worker);
    }

    TAILQ_FOREACH (station, &worker->stations, entry) {
        have_all_tried &= station_has_tried(station);
        if (station->phase >= STATION_JOINING && !station->is_stopping)
            take_over(worker, station);
    }
    if (have_all_tried && !worker->has_started)
        service_ready(worker->service, "working");
    worker->has_started |= have_all_tried;
}

static int start(struct worker *worker, struct event_base *base, struct error *error)
{
    const int signals[] = {
        SIGTERM, SIGINT, SIGQUIT, SIGUSR2, SIGCONT, SIGHUP, STATUS_SOCKET_DRAIN_SIGNAL, 0};

    /* First, because PID 1 never gets a signal that it does not handle yet. */
    worker->signals = signals_watch(base, signals, on_signal, worker);
    worker->service = service_new(base);
    if (!(worker->lineup = lineup_read(worker->line, error)) ||
        log_open(base, &worker->lineup->log, error) < 0 ||
        !(worker->context.guards = guards_new(base, false, error)))
        return -1;

    struct error no_status_socket;
    if (!(worker->status_socket = status_socket_new(base, worker->line, STATUS_SOCKET_WORKER,
                                                    describe, worker, &no_status_socket)))
        log_warning("queue-ctl start, stop and health cannot find this worker: %s",
                    no_status_socket.message);
    return make_stations(worker, worker->lineup, &worker->stations, error);
}

static void finish(struct worker *worker)
{
    signals_free(worker->signals);
    guards_free(worker->context.guards);
    status_socket_free(worker->status_socket);
    service_free(worker->service);
    lineup_release(worker->lineup);
    buffer_free(&worker->pools);
    buffer_free(&worker->names);
    buffer_free(&worker->problem);
}

int worker_run(const struct command_line *line, struct event_base *base, struct error *error)
{
    struct worker worker = {.line = line, .context = {.on_change = on_change, .owner = &worker}};

    TAILQ_INIT(&worker.stations);
    if (start(&worker, base, error) < 0)
        worker.failure = *error;
    while (!TAILQ_EMPTY(&worker.stations)) {
        loop_run_until(base, &worker.has_news);
        worker.has_news = false;
        tend(&worker);
    }
    finish(&worker);
    *error = worker.failure;
    return error->status ? -1 : 0;
}
