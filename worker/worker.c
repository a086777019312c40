#include "worker/worker.h"

#include "core/daemon/sd_notify.h"
#include "core/daemon/status_socket.h"
#include "core/laravel/release.h"
#include "worker/laravel/horizon_monitor.h"
#include "worker/pool/pool_session.h"

#include <stdlib.h>

TAILQ_HEAD(session_list, pool_session);

struct worker {
    const struct command_line *line;
    struct pool_config *config; /* the first: what a reload cannot change comes from it */
    struct pool_config *latest;
    struct horizon_monitors *monitors;
    json_t *new_plan; /* of config/horizon.php, yet to be applied; or NULL */
    struct session_context context;
    struct session_list sessions; /* the oldest first */
    struct sd_notify *service;
    struct status_socket *status_socket;
    struct event **signals;
    struct buffer pools, names, problem; /* for the status socket */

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
    struct pool_session *session;

    if (!worker->is_stopping)
        sd_notify_stopping(worker->service);
    worker->is_stopping = worker->has_news = true;
    TAILQ_FOREACH (session, &worker->sessions, entry)
        session_stop(session);
}

static void set_paused(struct worker *worker, bool is_paused)
{
    struct pool_session *session;

    if (worker->is_paused != is_paused)
        log_info(is_paused ? "paused; CONT resumes" : "resumed");
    worker->is_paused = is_paused;
    TAILQ_FOREACH (session, &worker->sessions, entry)
        session_set_paused(session, is_paused);
    monitors_update(worker->monitors, worker->latest, is_paused);
}

static void on_horizon_pause(void *owner, bool is_paused)
{
    set_paused(owner, is_paused);
}

/* Horizon would come back on the new code, and no longer paused. */
static void on_horizon_terminate(void *owner)
{
    struct worker *worker = owner;
    struct pool_session *session;

    if (worker->is_stopping)
        return; /* systemd sends TERM to every process of a unit */
    log_info("told to terminate by Horizon: PHP is replaced between jobs");
    TAILQ_FOREACH (session, &worker->sessions, entry)
        if (session->spec->settings.app)
            session_replace_handlers(session);
    set_paused(worker, false);
}

static void on_horizon_plan(void *owner, json_t *plan)
{
    struct worker *worker = owner;

    json_decref(worker->new_plan);
    worker->new_plan = plan;
    worker->has_news = true;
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

/* This may come from inside a session, so advance_sessions stops them. */
static void on_release_end(void *owner, const struct error *reason)
{
    struct worker *worker = owner;

    if (worker->is_stopping)
        return;
    log_info("stopping after the running jobs: %s", reason->message);
    sd_notify_stopping(worker->service);
    worker->failure = *reason;
    worker->is_stopping = worker->has_news = true;
}

static void on_release_replaced(void *owner)
{
    struct worker *worker = owner;

    worker->must_reload = worker->has_news = true;
}

static void add_to_list(struct buffer *list, const char *separator, const char *item)
{
    if (item && *item)
        buffer_printf(list, "%s%s", list->size > 0 ? separator : "", item);
}

static void describe(void *owner, struct status_socket_report *report)
{
    struct worker *worker = owner;
    const struct pool_session *session;

    worker->pools.size = worker->names.size = worker->problem.size = 0;
    TAILQ_FOREACH (session, &worker->sessions, entry) {
        add_to_list(&worker->pools, ",", session->spec->key);
        add_to_list(&worker->names, ",", session->spec->settings.name);

        const char *problem = session_problem(session);
        if (problem && worker->problem.size == 0) {
            add_to_list(&worker->problem, "", session->spec->key);
            add_to_list(&worker->problem, ": ", problem);
        }
    }
    *report = (struct status_socket_report){
        .has_started = worker->has_started,
        .is_stopping = worker->is_stopping,
        .pools = worker->config->is_selection ? buffer_text(&worker->pools) : "*",
        .names = buffer_text(&worker->names),
        .log = worker->config->log.path ? worker->config->log.path : "",
        .problem = buffer_text(&worker->problem),
    };
}

static void free_sessions(struct session_list *sessions)
{
    for (struct pool_session *session, *next = TAILQ_FIRST(sessions); (session = next);) {
        next = TAILQ_NEXT(session, entry);
        session_free(session);
    }
    TAILQ_INIT(sessions);
}

static bool is_same_pool(const struct pool_spec *a, const struct pool_spec *b)
{
    return strcmp(a->key, b->key) == 0;
}

static bool runs_as(const struct pool_session *session, const struct pool_spec *spec)
{
    return !session->is_stopping && is_same_pool(session->spec, spec) &&
           strcmp(session->spec->digest, spec->digest) == 0;
}

/* Makes a session for each pool that does not run as the configuration has it: all, or on failure
 * none. */
static int make_sessions(struct worker *worker, const struct pool_config *config,
                         struct session_list *made, struct error *error)
{
    for (const struct pool_spec *spec = config->specs; spec < config->specs + config->count;
         spec++) {
        struct pool_session *session;
        TAILQ_FOREACH (session, &worker->sessions, entry)
            if (runs_as(session, spec))
                break;
        if (session)
            continue;

        if (spec->settings.app)
            release_watch(spec->location.app);
        session = session_new(&worker->context, spec, error);
        if (!session) {
            free_sessions(made);
            return -1;
        }
        session->comes_from_reload = config != worker->config;
        session_set_paused(session, worker->is_paused);
        TAILQ_INSERT_TAIL(made, session, entry);
    }
    return 0;
}

/* A pool that has changed works on until its successor has connected. */
static void adapt(struct pool_session *session, const struct pool_config *config)
{
    const struct pool_spec *spec = config->specs, *end = spec + config->count;

    while (spec < end && !is_same_pool(spec, session->spec))
        spec++;
    if (spec < end && runs_as(session, spec))
        session_replace_handlers(session);
    else if (spec == end || session->phase != SESSION_WORKING)
        session_retire(session);
}

static int apply_file(struct worker *worker, json_t *horizon_plan, struct error *error)
{
    struct session_list made = TAILQ_HEAD_INITIALIZER(made);
    struct pool_config *config = pool_config_read(worker->line, horizon_plan, error);
    struct pool_session *session;

    if (!config)
        return -1;
    pool_config_mark_edits(config, worker->latest);
    int status = config->is_from_file
                     ? make_sessions(worker, config, &made, error)
                     : fail(error, EX_CONFIG, "the file has no pool for this worker any more");
    if (status < 0) {
        pool_config_release(config);
        return -1;
    }
    TAILQ_FOREACH (session, &worker->sessions, entry)
        adapt(session, config);
    TAILQ_CONCAT(&worker->sessions, &made, entry);
    if (!config->horizon.plan)
        log_info("reloaded %s", config->document->path);
    else if (config->horizon.plan != worker->latest->horizon.plan)
        horizon_source_log(&config->horizon);
    pool_config_warn_of_unserved(config);
    pool_config_release(worker->latest);
    worker->latest = config;
    monitors_update(worker->monitors, config, worker->is_paused);
    return 0;
}

static void reload(struct worker *worker, json_t *horizon_plan)
{
    const char *status = "working";
    struct error error;

    sd_notify_reloading(worker->service);
    release_follow_link();
    if (!worker->config->is_from_file) {
        session_replace_handlers(TAILQ_FIRST(&worker->sessions));
    } else if (apply_file(worker, horizon_plan, &error) < 0) {
        log_error("%s; the pools go on as they were", error.message);
        status = error.message;
    }
    sd_notify_ready(worker->service, status);
}

/* It is a new monitor that reads config/horizon.php, as waiting for PHP here would risk leases. */
static void reload_if_due(struct worker *worker)
{
    json_t *plan = worker->new_plan;

    worker->new_plan = NULL;
    if (worker->must_reload) {
        worker->must_reload = false;
        reload(worker, worker->latest->horizon.plan);
        monitors_restart(worker->monitors);
    } else if (plan && !json_equal(plan, worker->latest->horizon.plan)) {
        reload(worker, plan);
    }
    json_decref(plan);
}

/* Retires the sessions that this one replaces, and leaves their jobs the slots that they are in. */
static void take_over(struct worker *worker, struct pool_session *successor)
{
    size_t occupied = 0;

    for (struct pool_session *session = TAILQ_FIRST(&worker->sessions); session != successor;
         session = TAILQ_NEXT(session, entry)) {
        if (session->phase != SESSION_WORKING || !is_same_pool(session->spec, successor->spec))
            continue;
        if (!session->is_stopping)
            session_retire(session);
        occupied += pool_busy_count(session->pool);
    }
    session_set_occupied(successor, occupied);
}

/* A pool that fails stops the others too, so that whoever started us learns of it. */
static void remove_ended(struct worker *worker, struct pool_session *session)
{
    struct error *failure = &session->failure;

    TAILQ_REMOVE(&worker->sessions, session, entry);
    if (failure->status && *session->spec->key)
        error_prefix(failure, "pool %s", session->spec->key);
    if (failure->status && session->comes_from_reload && !session->pool &&
        !TAILQ_EMPTY(&worker->sessions)) {
        log_error("%s; the change to it is not applied", failure->message);
    } else if (failure->status && !worker->failure.status) {
        worker->failure = *failure;
        if (!worker->is_stopping)
            stop(worker);
    }
    session_free(session);
}

static void advance_sessions(struct worker *worker)
{
    bool have_all_tried = true;
    struct pool_session *session;

    for (struct pool_session *next = TAILQ_FIRST(&worker->sessions); (session = next);) {
        next = TAILQ_NEXT(session, entry);
        if (worker->is_stopping && !session->is_stopping)
            session_stop(session);
        if (session->phase == SESSION_CONNECTED)
            session_join(session);
        if (session->phase == SESSION_ENDED)
            remove_ended(worker, session);
    }
    if (worker->is_stopping || TAILQ_EMPTY(&worker->sessions))
        return;
    reload_if_due(worker);

    TAILQ_FOREACH (session, &worker->sessions, entry) {
        have_all_tried &= session_has_tried(session);
        if (session->phase >= SESSION_JOINING && !session->is_stopping)
            take_over(worker, session);
    }
    if (have_all_tried && !worker->has_started)
        sd_notify_ready(worker->service, "working");
    worker->has_started |= have_all_tried;
}

static int start(struct worker *worker, struct event_base *base, struct error *error)
{
    static const struct monitors_listener listener = {on_horizon_plan, on_horizon_terminate,
                                                      on_horizon_pause};
    static const struct release_listener releases = {on_release_end, on_release_replaced};
    const int signals[] = {
        SIGTERM, SIGINT, SIGQUIT, SIGUSR2, SIGCONT, SIGHUP, STATUS_SOCKET_DRAIN_SIGNAL, 0};

    /* First, because PID 1 never gets a signal that it does not handle yet. */
    worker->signals = signals_watch(base, signals, on_signal, worker);
    worker->service = sd_notify_new(base);
    release_watch_start(base, &releases, worker);
    if (!(worker->config = pool_config_read(worker->line, NULL, error)) ||
        log_open(base, &worker->config->log, error) < 0 ||
        !(worker->context.guards = guards_new(base, false, error)))
        return -1;
    worker->latest = worker->config;
    worker->latest->users++;
    horizon_source_log(&worker->config->horizon);
    pool_config_warn_of_unserved(worker->config);
    worker->monitors = monitors_new(worker->context.guards, &listener, worker);
    monitors_update(worker->monitors, worker->config, false);

    struct error no_status_socket;
    if (!(worker->status_socket = status_socket_new(base, worker->line, STATUS_SOCKET_WORKER,
                                                    describe, worker, &no_status_socket)))
        log_warning("queue-ctl start, stop and health cannot find this worker: %s",
                    no_status_socket.message);
    return make_sessions(worker, worker->config, &worker->sessions, error);
}

static void finish(struct worker *worker)
{
    signals_free(worker->signals);
    monitors_free(worker->monitors);
    json_decref(worker->new_plan);
    pool_config_release(worker->latest);
    release_watch_stop();
    guards_free(worker->context.guards);
    status_socket_free(worker->status_socket);
    sd_notify_free(worker->service);
    pool_config_release(worker->config);
    buffer_free(&worker->pools);
    buffer_free(&worker->names);
    buffer_free(&worker->problem);
}

int worker_run(const struct command_line *line, struct event_base *base, struct error *error)
{
    struct worker worker = {.line = line, .context = {.on_change = on_change, .owner = &worker}};

    TAILQ_INIT(&worker.sessions);
    if (start(&worker, base, error) < 0)
        worker.failure = *error;
    while (!TAILQ_EMPTY(&worker.sessions)) {
        loop_run_until(base, &worker.has_news);
        worker.has_news = false;
        advance_sessions(&worker);
    }
    finish(&worker);
    *error = worker.failure;
    return error->status ? -1 : 0;
}
