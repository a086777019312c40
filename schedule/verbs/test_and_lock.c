/* test and lock: one task, or one command, run now under its lock. */
#include "core/process/process.h"
#include "schedule/run/lock.h"
#include "schedule/run/run.h"
#include "schedule/verbs/verb.h"

#include <err.h>
#include <signal.h>

static const int STOP_SIGNALS[] = {SIGTERM, SIGINT, SIGQUIT, SIGHUP, 0};

struct trial {
    struct run *run; /* NULL once it has ended */
    bool has_ended;
    enum task_status outcome;
};

static void on_trial_end(void *owner, enum task_status outcome)
{
    *(struct trial *)owner = (struct trial){NULL, true, outcome};
}

static void on_trial_signal(UNUSED evutil_socket_t signal, UNUSED short what, void *owner)
{
    struct trial *trial = owner;

    if (trial->run)
        run_abort(trial->run);
}

int verb_test(struct invocation *call, struct error *error)
{
    static const int statuses[] = {[TASK_FAILED] = EX_CHECK_FAILED,
                                   [TASK_SKIPPED] = EX_TEMPFAIL,
                                   [TASK_MISSED] = EX_UNAVAILABLE};
    struct site *site = &call->site;
    struct run_spec spec = {call->timetable, invocation_task(call, error),
                            .patience_ms = lease_reconnect_ms(LOCK_LEASE_MS)};
    struct trial trial = {0};

    if (!spec.task || site_connect(site, error) < 0)
        return -1;

    struct event **watched = signals_watch(site->base, STOP_SIGNALS, on_trial_signal, &trial);
    trial.run = run_new(site, &spec, on_trial_end, &trial);
    run_start(trial.run, false);
    loop_run_until(site->base, &trial.has_ended);
    site_settle(site);
    signals_free(watched);
    return statuses[trial.outcome] ? fail(error, statuses[trial.outcome], "%s", "") : 0;
}

struct holding {
    struct invocation *call;
    struct lock *lock;
    struct process *process;
    struct timer *retry;
    int64_t deadline_ms;
    bool has_ended;
    struct error *error; /* its status stays 0 while all is well */
};

static void finish(struct holding *holding)
{
    lock_release(holding->lock);
    timer_stop(holding->retry);
    holding->lock = NULL;
    holding->process = NULL;
    holding->has_ended = true;
}

static void on_process_end(void *owner, const struct process_end *end)
{
    struct holding *holding = owner;
    bool has_run = end->cause != PROCESS_CANNOT_RUN && end->cause != PROCESS_NOT_STARTED;

    if (holding->error->status == 0)
        error_set(holding->error, end->status, "%s", has_run ? "" : end->description);
    finish(holding);
}

static void start_process(struct holding *holding)
{
    static const struct process_listener listener = {.on_end = on_process_end};
    struct process_spec spec = {.argv = holding->call->command,
                                .shares_streams = true,
                                .allowed_until_ms = lock_safe_until_ms(holding->lock)};

    holding->process =
        process_start(holding->call->site.guards, &spec, &listener, holding, holding->error);
    if (holding->process)
        lock_attach(holding->lock, holding->process);
    else
        finish(holding);
}

static void on_answer(void *owner, enum lock_answer answer, const char *detail)
{
    struct holding *holding = owner;

    if (answer == LOCK_WON) {
        start_process(holding);
        return;
    }
    if (answer == LOCK_UNSETTLED || monotonic_ms() < holding->deadline_ms) {
        timer_start(holding->retry, LOCK_RETRY_MS);
        return;
    }
    if (answer == LOCK_BUSY)
        error_set(holding->error, EX_TEMPFAIL,
                  "%s is held by %s: try later, or wait for it with --wait=DURATION",
                  holding->call->operand, detail);
    else
        error_set(holding->error, EX_UNAVAILABLE, "%s", detail);
    finish(holding);
}

static void on_lost(void *owner, const char *reason)
{
    struct holding *holding = owner;

    error_set(holding->error, EX_TEMPFAIL, "the command was stopped, as %s", reason);
    process_stop(holding->process);
}

/* There is no log, as stdout is the command's. */
static void on_notice(void *owner, const char *text)
{
    const struct holding *holding = owner;
    warnx("%s: %s", holding->call->operand, text);
}

static void on_holding_signal(evutil_socket_t signal, UNUSED short what, void *owner)
{
    struct holding *holding = owner;

    if (holding->process) {
        process_stop(holding->process);
    } else if (!holding->has_ended) {
        error_set(holding->error, EX_SIGNAL_BASE + signal, "%s", "");
        finish(holding);
    }
}

static void try_again(void *owner)
{
    lock_try(((struct holding *)owner)->lock);
}

int verb_lock(struct invocation *call, struct error *error)
{
    static const struct lock_listener listener = {on_answer, on_lost, on_notice};
    struct site *site = &call->site;
    struct holding holding = {.call = call, .error = error};

    if (site_connect(site, error) < 0)
        return -1;

    struct event **watched = signals_watch(site->base, STOP_SIGNALS, on_holding_signal, &holding);
    error->status = 0;
    holding.deadline_ms = monotonic_ms() + call->settings.wait_ms;
    holding.retry = timer_new(site->base, try_again, &holding);
    holding.lock = lock_new(site, call->operand, LOCK_ANY_HOST, &listener, &holding);
    lock_try(holding.lock);
    loop_run_until(site->base, &holding.has_ended);
    site_settle(site);
    signals_free(watched);
    timer_free(holding.retry);
    return error->status == 0 ? 0 : -1;
}
