/* work and run: the scheduler's life, from connecting to its last task's end. */
#include "base/units.h"
#include "core/daemon/sd_notify.h"
#include "core/daemon/status_socket.h"
#include "schedule/run/ticker.h"
#include "schedule/verbs/verb.h"

#include <signal.h>

enum {
    INTERRUPTION_POLL_MS = 1000
};

struct scheduler {
    struct invocation *call;
    struct site *site;
    struct sd_notify *service;
    struct status_socket *status_socket;
    struct ticker_plan plan;
    struct runs *runs;
    struct ticker *ticker;
    struct timer *errand; /* connecting, then refreshing the source or watching for an interrupt */
    struct timer *grace;
    bool is_asking;
    bool is_loading;
    bool is_reload_wanted;
    bool is_reload_by_signal;
    bool is_ticking;
    bool is_stopping;
    bool has_ended;
    struct error last_load_error;
    int status;
    struct error *error;
};

static void end_if_idle(void *owner)
{
    struct scheduler *scheduler = owner;

    scheduler->has_ended = (scheduler->is_stopping || scheduler->ticker) &&
                           !scheduler->is_ticking && !scheduler->is_asking &&
                           runs_count(scheduler->runs) == 0;
}

static void on_ticker_finished(void *owner)
{
    struct scheduler *scheduler = owner;

    scheduler->is_ticking = false;
    timer_stop(scheduler->errand);
    end_if_idle(scheduler);
}

static void reload(struct scheduler *scheduler);

static void on_loaded(void *owner, struct timetable *timetable, const struct error *error)
{
    struct scheduler *scheduler = owner;
    const struct source *source = scheduler->call->source;
    bool is_news = scheduler->is_reload_by_signal ||
                   strcmp(error ? error->message : "", scheduler->last_load_error.message) != 0;

    scheduler->is_loading = false;
    scheduler->last_load_error = error ? *error : (struct error){0};
    if (error && is_news)
        log_error("%s; the old timetable stays", error->message);
    if (timetable && !scheduler->is_stopping) {
        if (is_news)
            log_info("reloaded %s: %zu task%s", source->name, timetable->count,
                     timetable->count == 1 ? "" : "s");
        ticker_replace(scheduler->ticker, timetable);
    }
    timetable_release(timetable);
    if (scheduler->is_reload_by_signal && !scheduler->is_stopping)
        sd_notify_ready(scheduler->service, error ? "the old timetable stays" : "reloaded");
    if (scheduler->is_reload_wanted)
        reload(scheduler);
    else if (source->refresh_ms > 0 && !scheduler->is_stopping)
        timer_start(scheduler->errand, source->refresh_ms);
}

static void reload(struct scheduler *scheduler)
{
    struct source *source = scheduler->call->source;

    if (scheduler->is_loading || !scheduler->is_ticking || scheduler->is_stopping)
        return;
    scheduler->is_reload_by_signal = scheduler->is_reload_wanted;
    scheduler->is_reload_wanted = false;
    scheduler->is_loading = true;
    if (scheduler->is_reload_by_signal)
        sd_notify_reloading(scheduler->service);
    source->load(source, on_loaded, scheduler);
}

static void abort_runs(void *owner)
{
    struct scheduler *scheduler = owner;

    timer_stop(scheduler->grace);
    runs_each(scheduler->runs, run_abort);
}

static void stop(struct scheduler *scheduler)
{
    int64_t grace_ms = scheduler->call->settings.grace_ms;

    log_info("stopping: running tasks may finish%s%s, unless another signal comes",
             grace_ms >= 0 ? " within " : "", grace_ms >= 0 ? duration_text(grace_ms).text : "");
    scheduler->is_stopping = true;
    sd_notify_stopping(scheduler->service);
    timer_stop(scheduler->errand);
    if (grace_ms >= 0)
        timer_start(scheduler->grace, grace_ms);
    runs_each(scheduler->runs, run_withdraw);
    if (scheduler->ticker)
        ticker_stop(scheduler->ticker);
    end_if_idle(scheduler);
}

static void on_signal(evutil_socket_t signal, UNUSED short what, void *owner)
{
    struct scheduler *scheduler = owner;

    if (signal == SIGHUP) {
        scheduler->is_reload_wanted = !scheduler->plan.is_one_minute;
        if (scheduler->is_reload_wanted)
            reload(scheduler);
    } else if (scheduler->is_stopping) {
        abort_runs(scheduler);
    } else {
        stop(scheduler);
    }
}

static void start_ticking(struct scheduler *scheduler)
{
    struct invocation *call = scheduler->call;

    scheduler->is_ticking = true;
    scheduler->ticker =
        ticker_start(scheduler->site, scheduler->runs, call->timetable, &scheduler->plan);
    if (scheduler->plan.is_one_minute) {
        timer_start(scheduler->errand, INTERRUPTION_POLL_MS);
        return;
    }
    log_info("scheduling %zu task%s of %s, with %s", call->timetable->count,
             call->timetable->count == 1 ? "" : "s", call->source->name,
             redis_display(scheduler->site->store->redis));
    if (scheduler->is_reload_wanted)
        reload(scheduler);
    else if (call->source->refresh_ms > 0)
        timer_start(scheduler->errand, call->source->refresh_ms);
}

/* Redis may still be starting. But a wrong password stays wrong. */
static void on_connected(void *owner, struct redis_result *result)
{
    struct scheduler *scheduler = owner;

    scheduler->is_asking = false;
    if (scheduler->is_stopping) {
        /* Nothing has started. */
    } else if (redis_result_is_lasting(result)) {
        scheduler->status = redis_result_check(result, scheduler->error);
        scheduler->error->status = EX_UNAVAILABLE;
        scheduler->is_stopping = true;
    } else if (outage_note(&scheduler->site->outage, result)) {
        start_ticking(scheduler);
    } else {
        timer_start(scheduler->errand, OUTAGE_RETRY_MS);
    }
    end_if_idle(scheduler);
}

static void on_control(void *owner, struct redis_result *result)
{
    struct scheduler *scheduler = owner;

    scheduler->is_asking = false;
    if (!scheduler->is_ticking) {
        end_if_idle(scheduler);
    } else if (outage_note(&scheduler->site->outage, result) &&
               schedule_ops_read_control(result->reply).interruption !=
                   scheduler->plan.interruption) {
        log_info("interrupted: no more tasks start in this minute");
        ticker_stop(scheduler->ticker);
    } else {
        timer_start(scheduler->errand, INTERRUPTION_POLL_MS);
    }
}

static void run_errand(void *owner)
{
    struct scheduler *scheduler = owner;
    struct store *store = scheduler->site->store;

    if (scheduler->ticker && !scheduler->plan.is_one_minute) {
        reload(scheduler);
        return;
    }
    scheduler->is_asking = true;
    if (scheduler->ticker)
        redis_send(store->redis, schedule_ops_control(store, ""), on_control, scheduler);
    else
        redis_connect(store->redis, on_connected, scheduler);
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
        status_socket_new(scheduler->site->base, scheduler->call->line, STATUS_SOCKET_SCHEDULER,
                          describe, scheduler, &error);
    if (!scheduler->status_socket)
        log_warning("queue-ctl health cannot find this scheduler: %s", error.message);
}

static int schedule(struct invocation *call, struct ticker_plan plan, struct error *error)
{
    static const int signals[] = {SIGTERM, SIGINT, SIGQUIT, SIGHUP, 0};
    struct site *site = &call->site;
    struct scheduler scheduler = {.call = call, .site = site, .plan = plan, .error = error};
    struct event **watched = signals_watch(site->base, signals, on_signal, &scheduler);

    scheduler.plan.start = call->start;
    scheduler.plan.on_finished = on_ticker_finished;
    scheduler.plan.owner = &scheduler;
    scheduler.runs = runs_new(site, end_if_idle, &scheduler);
    scheduler.errand = timer_new(site->base, run_errand, &scheduler);
    scheduler.grace = timer_new(site->base, abort_runs, &scheduler);
    scheduler.service = sd_notify_new(site->base);
    sd_notify_ready(scheduler.service, "scheduling");
    if (plan.is_one_minute) {
        start_ticking(&scheduler);
    } else {
        open_status_socket(&scheduler);
        run_errand(&scheduler);
    }
    loop_run_until(site->base, &scheduler.has_ended);
    site_settle(site);

    signals_free(watched);
    status_socket_free(scheduler.status_socket);
    sd_notify_free(scheduler.service);
    timer_free(scheduler.errand);
    timer_free(scheduler.grace);
    ticker_free(scheduler.ticker);
    runs_free(scheduler.runs);
    return scheduler.status;
}

int verb_work(struct invocation *call, struct error *error)
{
    return schedule(call, (struct ticker_plan){0}, error);
}

int verb_run(struct invocation *call, struct error *error)
{
    struct store *store = call->site.store;

    if (site_connect(&call->site, error) < 0)
        return -1;

    redisReply *reply = redis_call(store->redis, schedule_ops_control(store, ""), error);
    if (!reply)
        return -1;
    struct ticker_plan plan = {.is_one_minute = true,
                               .interruption = schedule_ops_read_control(reply).interruption};
    freeReplyObject(reply);
    return schedule(call, plan, error);
}
