#include "core/loop/loop.h"

#include "base/clock.h"
#include "core/loop/turns.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

struct timer {
    struct event *event;
    int64_t deadline_ms; /* NEVER while stopped */
    void (*callback)(void *owner);
    void *owner;
};

struct event_base *loop_new(void)
{
    /* Or the first socket would become a standard stream. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return allocated(event_base_new());
}

static void (*after_turn)(void *owner);
static void *after_turn_owner;

void loop_after_each_turn(void (*callback)(void *owner), void *owner)
{
    after_turn = callback;
    after_turn_owner = owner;
}

void loop_run_until(struct event_base *base, const bool *flag)
{
    while (!*flag) {
        event_base_loop(base, EVLOOP_ONCE);
        if (after_turn)
            after_turn(after_turn_owner);
    }
}

static void wait_ms(struct timer *timer, int64_t delay_ms)
{
    struct timeval delay = {.tv_sec = delay_ms / 1000, .tv_usec = delay_ms % 1000 * 1000};
    evtimer_add(timer->event, &delay);
}

static void on_timer(UNUSED evutil_socket_t fd, UNUSED short what, void *argument)
{
    struct timer *timer = argument;

    /* libevent reads a coarse clock, which can lag ours by a few milliseconds. */
    int64_t early_ms = timer->deadline_ms > 0 ? timer->deadline_ms - monotonic_ms() : 0;
    if (early_ms > 0) {
        wait_ms(timer, early_ms);
        return;
    }
    timer->deadline_ms = NEVER;
    timer->callback(timer->owner);
}

struct timer *timer_new(struct event_base *base, void (*callback)(void *owner), void *owner)
{
    struct timer *timer = allocate(1, sizeof *timer);
    *timer = (struct timer){allocated(evtimer_new(base, on_timer, timer)), NEVER, callback, owner};
    return timer;
}

void timer_free(struct timer *timer)
{
    if (timer)
        event_free(timer->event);
    free(timer);
}

void timer_start(struct timer *timer, int64_t delay_ms)
{
    timer_start_at(timer, monotonic_ms() + delay_ms + (delay_ms > 0));
}

void timer_start_at(struct timer *timer, int64_t monotonic_deadline_ms)
{
    if (monotonic_deadline_ms == timer->deadline_ms)
        return;
    timer->deadline_ms = monotonic_deadline_ms;
    if (monotonic_deadline_ms == NEVER)
        evtimer_del(timer->event);
    else
        wait_ms(timer, larger(0, monotonic_deadline_ms - monotonic_ms()));
}

void timer_stop(struct timer *timer)
{
    timer_start_at(timer, NEVER);
}

void timer_start_soon(struct timer *timer)
{
    if (timer->deadline_ms == 0)
        return;
    timer_stop(timer);
    timer->deadline_ms = 0;
    event_active(timer->event, EV_TIMEOUT, 0);
}

bool timer_is_running(const struct timer *timer)
{
    return timer->deadline_ms != NEVER;
}

struct event *loop_on_signal(struct event_base *base, int signal, event_callback_fn callback,
                             void *owner)
{
    struct event *event = allocated(evsignal_new(base, signal, callback, owner));
    evsignal_add(event, NULL);
    return event;
}

struct event **signals_watch(struct event_base *base, const int *signals,
                             event_callback_fn callback, void *owner)
{
    struct event **events = allocate(NSIG, sizeof(struct event *));

    for (size_t i = 0; signals[i]; i++)
        events[i] = loop_on_signal(base, signals[i], callback, owner);
    return events;
}

void signals_free(struct event **events)
{
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    for (size_t i = 0; events[i]; i++)
        event_free(events[i]);
    free(events);
}
