/* test and lock: one task, or one command, run now under its lock. */
#include "schedule/run/run.h"
#include "schedule/verbs/verb.h"

#include <err.h>

struct test {
    struct context *context;
    struct run *run; /* NULL once it has ended */
    bool has_ended;
    enum task_status outcome;
};

static void on_test_end(void *owner, enum task_status outcome)
{
    struct test *test = owner;
    *test = (struct test){test->context, NULL, true, outcome};
}

static void on_test_signal(UNUSED evutil_socket_t signal, UNUSED short what, void *owner)
{
    struct test *test = owner;

    if (test->run)
        run_abort(test->run);
    else
        children_stop(&test->context->children);
}

int verb_test(struct invocation *call, struct error *error)
{
    static const struct run_listener listener = {.on_end = on_test_end};
    static const int statuses[] = {[TASK_FAILED] = EX_CHECK_FAILED,
                                   [TASK_SKIPPED] = EX_TEMPFAIL,
                                   [TASK_MISSED] = EX_UNAVAILABLE};
    struct context *context = &call->context;
    struct run_spec spec = {call->timetable, invocation_task(call, error),
                            .timeout_ms = lease_reconnect_ms(LOCK_LEASE_MS)};
    struct test test = {.context = context};

    if (!spec.task || invocation_connect(call, error) < 0)
        return -1;

    struct event **watched = signals_watch(context->base, handled_signals, on_test_signal, &test);
    test.run = run_new(context, &spec, &listener, &test);
    run_start(test.run, false);
    loop_run_until(context->base, &test.has_ended);
    context_flush(context);
    signals_free(watched);
    return statuses[test.outcome] ? fail(error, statuses[test.outcome], "%s", "") : 0;
}

struct locked_command {
    struct invocation *call;
    struct lock *lock;
    struct process *process;
    struct timer *retry;
    int64_t deadline_ms;
    bool has_ended;
    struct error *error; /* its status stays 0 while all is well */
};

static void finish(struct locked_command *locked)
{
    lock_release(locked->lock);
    timer_stop(locked->retry);
    locked->lock = NULL;
    locked->process = NULL;
    locked->has_ended = true;
}

static void on_process_end(void *owner, const struct process_end *end)
{
    struct locked_command *locked = owner;
    bool has_run = end->cause != PROCESS_CANNOT_RUN && end->cause != PROCESS_NOT_STARTED;

    if (locked->error->status == 0)
        error_set(locked->error, end->status, "%s", has_run ? "" : end->description);
    finish(locked);
}

static void start_process(struct locked_command *locked)
{
    static const struct process_listener listener = {.on_end = on_process_end};
    struct process_spec spec = {.argv = locked->call->command,
                                .shares_streams = true,
                                .allowed_until_ms = lock_safe_until_ms(locked->lock)};

    locked->process =
        process_start(locked->call->context.guards, &spec, &listener, locked, locked->error);
    if (locked->process)
        lock_attach(locked->lock, locked->process);
    else
        finish(locked);
}

static void on_answer(void *owner, enum lock_answer answer, const char *detail)
{
    struct locked_command *locked = owner;

    if (answer == LOCK_WON) {
        start_process(locked);
        return;
    }
    if (answer == LOCK_UNSETTLED || monotonic_ms() < locked->deadline_ms) {
        timer_start(locked->retry, LOCK_RETRY_MS);
        return;
    }
    if (answer == LOCK_BUSY)
        error_set(locked->error, EX_TEMPFAIL,
                  "%s is held by %s: try later, or wait for it with --wait=DURATION",
                  locked->call->operand, detail);
    else
        error_set(locked->error, EX_UNAVAILABLE, "%s", detail);
    finish(locked);
}

static void on_lost(void *owner, const char *reason)
{
    struct locked_command *locked = owner;

    error_set(locked->error, EX_TEMPFAIL, "the command was stopped, as %s", reason);
    process_stop(locked->process);
}

/* There is no log, as stdout is the command's. */
static void on_notice(void *owner, const char *text)
{
    const struct locked_command *locked = owner;
    warnx("%s: %s", locked->call->operand, text);
}

static void on_lock_signal(evutil_socket_t signal, UNUSED short what, void *owner)
{
    struct locked_command *locked = owner;

    if (locked->process) {
        process_stop(locked->process);
    } else if (!locked->has_ended) {
        error_set(locked->error, EX_SIGNAL_BASE + signal, "%s", "");
        finish(locked);
    }
}

static void try_again(void *owner)
{
    lock_try(((struct locked_command *)owner)->lock);
}

int verb_lock(struct invocation *call, struct error *error)
{
    static const struct lock_listener listener = {on_answer, on_lost, on_notice};
    struct context *context = &call->context;
    struct locked_command locked = {.call = call, .error = error};

    if (invocation_connect(call, error) < 0)
        return -1;

    struct event **watched = signals_watch(context->base, handled_signals, on_lock_signal, &locked);
    error->status = 0;
    locked.deadline_ms = monotonic_ms() + call->settings.wait_ms;
    locked.retry = timer_new(context->base, try_again, &locked);
    locked.lock = lock_new(context, call->operand, LOCK_ANY_HOST, &listener, &locked);
    lock_try(locked.lock);
    loop_run_until(context->base, &locked.has_ended);
    context_flush(context);
    signals_free(watched);
    timer_free(locked.retry);
    return error->status == 0 ? 0 : -1;
}
