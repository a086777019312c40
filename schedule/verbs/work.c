/* work and run: the scheduler's life, from connecting to its last task's end. */
#include "base/units.h"
#include "core/daemon/sd_notify.h"
#include "core/daemon/status_socket.h"
#include "core/laravel/release.h"
#include "schedule/run/ticker.h"
#include "schedule/verbs/verb.h"

enum {
    INTERRUPTION_POLL_MS = 1000
};

enum state {
    CONNECTING,
    TICKING,
    FINISHING,       /* the minute of `run` is over, but its tasks may not be */
    STOPPING_TICKER, /* a signal came, and the ticker still waits for Redis */
    STOPPING,
    STATE_COUNT,
};

enum trigger {
    ON_TIMER,
    ON_RELOAD_SIGNAL,
    ON_STOP_SIGNAL,
    ON_TICKER_END,
    TRIGGER_COUNT,
};

/* What the scheduler is waiting for. It asks for one thing at a time. */
enum pending {
    PENDING_NOTHING,
    PENDING_REPLY,
    PENDING_MINUTE, /* the load of a minute that has begun */
    PENDING_RELOAD, /* a load that HUP asked for */
};

struct scheduler {
    struct invocation *call;
    struct context *context;
    struct sd_notify *service;
    struct status_socket *status_socket;
    struct ticker_plan plan;
    struct runs runs;
    struct ticker *ticker;
    struct timer *timer; /* for connecting, or for watching for an interrupt */
    struct timer *grace;
    enum state state;
    enum pending pending;
    bool is_reload_wanted;
    int64_t loading_minute;
    struct error last_load_error;
    int status;
    struct error *error;
};

static bool has_ended(const struct scheduler *scheduler)
{
    return (scheduler->state == FINISHING || scheduler->state == STOPPING) &&
           scheduler->pending != PENDING_REPLY && LIST_EMPTY(&scheduler->runs.members);
}

static void finish(struct scheduler *scheduler)
{
    scheduler->state = scheduler->state == TICKING ? FINISHING : STOPPING;
    timer_stop(scheduler->timer);
}

static void reload(struct scheduler *scheduler);

static void on_loaded(void *owner, struct timetable *timetable, const struct error *error)
{
    struct scheduler *scheduler = owner;
    const struct source *source = scheduler->call->source;
    bool is_by_signal = scheduler->pending == PENDING_RELOAD;
    bool is_news = is_by_signal ||
                   strcmp(error ? error->message : "", scheduler->last_load_error.message) != 0;

    scheduler->pending = PENDING_NOTHING;
    scheduler->last_load_error = error ? *error : (struct error){0};
    if (scheduler->state != TICKING) {
        timetable_release(timetable);
        return;
    }
    if (error && !is_by_signal)
        ticker_fail_minute(scheduler->ticker, scheduler->loading_minute, error->message);
    if (error && is_news)
        log_error("%s; %s", error->message,
                  is_by_signal ? "the old timetable stays"
                               : "its events cannot run until that is mended");
    if (timetable) {
        if (is_news)
            log_info("reloaded %s: %zu task%s", source->name, timetable->count,
                     timetable->count == 1 ? "" : "s");
        ticker_replace(scheduler->ticker, timetable);
    }
    timetable_release(timetable);
    if (is_by_signal)
        sd_notify_ready(scheduler->service, error ? "the old timetable stays" : "reloaded");
    if (scheduler->is_reload_wanted)
        reload(scheduler);
}

static void reload(struct scheduler *scheduler)
{
    struct source *source = scheduler->call->source;

    if (scheduler->pending != PENDING_NOTHING || scheduler->state != TICKING)
        return;
    scheduler->pending = PENDING_RELOAD;
    scheduler->is_reload_wanted = false;
    sd_notify_reloading(scheduler->service);
    source->load(source, on_loaded, scheduler);
}

static void on_minute(void *owner)
{
    struct scheduler *scheduler = owner;
    struct source *source = scheduler->call->source;

    if (scheduler->pending != PENDING_NOTHING)
        return;
    scheduler->pending = PENDING_MINUTE;
    scheduler->loading_minute = unix_ms() / 1000 / MINUTE * MINUTE;
    source->load_minute(source, on_loaded, scheduler);
}

static void want_reload(struct scheduler *scheduler)
{
    scheduler->is_reload_wanted = !scheduler->plan.is_one_minute;
    if (scheduler->is_reload_wanted)
        reload(scheduler);
}

static void abort_runs(struct scheduler *scheduler)
{
    timer_stop(scheduler->grace);
    runs_each(&scheduler->runs, run_abort);
    children_stop(&scheduler->context->children);
}

static void stop(struct scheduler *scheduler)
{
    int64_t grace_ms = scheduler->call->settings.grace_ms;

    log_info("stopping: running tasks may finish%s%s, unless another signal comes",
             grace_ms >= 0 ? " within " : "", grace_ms >= 0 ? duration_text(grace_ms).text : "");
    scheduler->state = scheduler->state == TICKING ? STOPPING_TICKER : STOPPING;
    sd_notify_stopping(scheduler->service);
    timer_stop(scheduler->timer);
    if (grace_ms >= 0)
        timer_start(scheduler->grace, grace_ms);
    runs_each(&scheduler->runs, run_withdraw);
    if (scheduler->ticker)
        ticker_stop(scheduler->ticker);
}

static void start_ticking(struct scheduler *scheduler)
{
    struct invocation *call = scheduler->call;

    scheduler->state = TICKING;
    scheduler->ticker =
        ticker_start(scheduler->context, &scheduler->runs, call->timetable, &scheduler->plan);
    if (scheduler->plan.is_one_minute) {
        timer_start(scheduler->timer, INTERRUPTION_POLL_MS);
        return;
    }
    log_info("scheduling %zu task%s of %s, with %s", call->timetable->count,
             call->timetable->count == 1 ? "" : "s", call->source->name,
             redis_display(scheduler->context->store->redis));
    if (scheduler->is_reload_wanted)
        reload(scheduler);
}

/* Redis may still be starting. But a wrong password stays wrong. */
static void on_connected(void *owner, struct redis_result *result)
{
    struct scheduler *scheduler = owner;

    scheduler->pending = PENDING_NOTHING;
    if (scheduler->state == STOPPING) {
        /* Nothing has started. */
    } else if (redis_result_is_lasting(result)) {
        scheduler->status = redis_result_check(result, scheduler->error);
        scheduler->error->status = EX_UNAVAILABLE;
        scheduler->state = STOPPING;
    } else if (outage_note(&scheduler->context->outage, result)) {
        start_ticking(scheduler);
    } else {
        timer_start(scheduler->timer, OUTAGE_RETRY_MS);
    }
}

static void on_control(void *owner, struct redis_result *result)
{
    struct scheduler *scheduler = owner;

    scheduler->pending = PENDING_NOTHING;
    if (scheduler->state == FINISHING || scheduler->state == STOPPING)
        return;
    if (outage_note(&scheduler->context->outage, result) &&
        schedule_ops_read_control(result->reply).interruption != scheduler->plan.interruption) {
        log_info("interrupted: no more tasks start in this minute");
        ticker_stop(scheduler->ticker);
    } else {
        timer_start(scheduler->timer, INTERRUPTION_POLL_MS);
    }
}

static void connect_to_redis(struct scheduler *scheduler)
{
    scheduler->pending = PENDING_REPLY;
    redis_connect(scheduler->context->store->redis, on_connected, scheduler);
}

static void poll_for_interrupt(struct scheduler *scheduler)
{
    struct store *store = scheduler->context->store;

    scheduler->pending = PENDING_REPLY;
    redis_send(store->redis, schedule_ops_control(store, ""), on_control, scheduler);
}

static void react(struct scheduler *scheduler, enum trigger trigger)
{
    static void (*const actions[STATE_COUNT][TRIGGER_COUNT])(struct scheduler *) = {
        [CONNECTING] = {connect_to_redis, want_reload, stop, NULL},
        [TICKING] = {poll_for_interrupt, want_reload, stop, finish},
        [FINISHING] = {NULL, NULL, stop, NULL},
        [STOPPING_TICKER] = {NULL, NULL, abort_runs, finish},
        [STOPPING] = {NULL, NULL, abort_runs, NULL},
    };

    if (actions[scheduler->state][trigger])
        actions[scheduler->state][trigger](scheduler);
}

static void on_timer(void *owner)
{
    react(owner, ON_TIMER);
}

static void on_signal(evutil_socket_t signal, UNUSED short what, void *owner)
{
    react(owner, signal == SIGHUP ? ON_RELOAD_SIGNAL : ON_STOP_SIGNAL);
}

static void on_grace_end(void *owner)
{
    react(owner, ON_STOP_SIGNAL);
}

static void on_ticker_finished(void *owner)
{
    react(owner, ON_TICKER_END);
}

static void on_miss(void *owner, const struct history_miss *miss)
{
    ticker_report_miss(((struct scheduler *)owner)->ticker, miss);
}

static void run_until_end(const struct scheduler *scheduler)
{
    while (!has_ended(scheduler))
        event_base_loop(scheduler->context->base, EVLOOP_ONCE);
}

static void on_release_end(void *owner, const struct error *reason)
{
    struct scheduler *scheduler = owner;

    if (scheduler->state != CONNECTING && scheduler->state != TICKING)
        return;
    log_info("%s", reason->message);
    *scheduler->error = *reason;
    scheduler->status = reason->status ? -1 : 0;
    stop(scheduler);
}

static void describe(void *owner, struct status_socket_report *report)
{
    const struct scheduler *scheduler = owner;

    if (!scheduler->ticker)
        report->problem = "it has not reached Redis yet";
}

static void open_status_socket(struct scheduler *scheduler)
{
    struct error error;

    scheduler->status_socket =
        status_socket_new(scheduler->context->base, scheduler->call->line, STATUS_SOCKET_SCHEDULER,
                          describe, scheduler, &error);
    if (!scheduler->status_socket)
        log_warning("queue-ctl health cannot find this scheduler: %s", error.message);
}

static int schedule(struct invocation *call, struct ticker_plan plan, struct error *error)
{
    /* Each minute boots PHP afresh, so a release that was replaced is no concern. */
    static const struct release_listener releases = {.on_end = on_release_end};
    struct context *context = &call->context;
    struct scheduler scheduler = {.call = call, .context = context, .plan = plan, .error = error};
    struct event **watched = signals_watch(context->base, handled_signals, on_signal, &scheduler);

    scheduler.plan.start = call->start;
    scheduler.plan.on_minute = on_minute;
    scheduler.plan.on_finished = on_ticker_finished;
    scheduler.plan.owner = &scheduler;
    scheduler.runs.context = context;
    scheduler.timer = timer_new(context->base, on_timer, &scheduler);
    scheduler.grace = timer_new(context->base, on_grace_end, &scheduler);
    scheduler.service = sd_notify_new(context->base);
    sd_notify_ready(scheduler.service, "scheduling");
    history_on_miss(context->history, on_miss, &scheduler);
    if (plan.is_one_minute) {
        start_ticking(&scheduler);
    } else {
        open_status_socket(&scheduler);
        release_watch_start(context->base, &releases, &scheduler);
        connect_to_redis(&scheduler);
    }
    run_until_end(&scheduler);
    release_watch_stop();
    context_flush(context);
    history_on_miss(context->history, NULL, NULL);
    run_until_end(&scheduler); /* for the hooks of the last misses */

    signals_free(watched);
    status_socket_free(scheduler.status_socket);
    sd_notify_free(scheduler.service);
    timer_free(scheduler.timer);
    timer_free(scheduler.grace);
    ticker_free(scheduler.ticker);
    return scheduler.status;
}

int verb_work(struct invocation *call, struct error *error)
{
    return schedule(call, (struct ticker_plan){0}, error);
}

int verb_run(struct invocation *call, struct error *error)
{
    struct store *store = call->context.store;
    redisReply *reply;

    if (invocation_connect(call, error) < 0 ||
        !(reply = redis_call(store->redis, schedule_ops_control(store, ""), error)))
        return -1;
    struct ticker_plan plan = {.is_one_minute = true,
                               .interruption = schedule_ops_read_control(reply).interruption};
    freeReplyObject(reply);
    return schedule(call, plan, error);
}
