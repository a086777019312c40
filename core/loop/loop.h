/* The event loop, and timers on it. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * Also makes a failed write an error instead of a signal, and fills any closed standard descriptor.
 * Release with event_base_free.
 */
struct event_base *loop_new(void);

/* Runs the loop until something on it sets the flag. */
void loop_run_until(struct event_base *base, const bool *flag);

struct timer;

struct timer *timer_new(struct event_base *base, void (*callback)(void *owner), void *owner);
void timer_free(struct timer *timer);

/* Each replaces the timer's last setting. It never fires early, nor inside these calls. */
void timer_start(struct timer *timer, int64_t delay_ms);
void timer_start_at(struct timer *timer, int64_t monotonic_deadline_ms); /* NEVER stops it */
void timer_stop(struct timer *timer);

/* Fires once the events that are ready now have run, however often it is called until then. */
void timer_start_soon(struct timer *timer);

bool timer_is_running(const struct timer *timer);

/* Calls back on the loop for each signal. Release with event_free. */
struct event *loop_on_signal(struct event_base *base, int signal, event_callback_fn callback,
                             void *owner);

/* Calls back for each of `signals`, which end in 0. Release with signals_free. */
struct event **signals_watch(struct event_base *base, const int *signals,
                             event_callback_fn callback, void *owner);

/* Also blocks all signals, so that a late one cannot turn a clean exit into a kill. */
void signals_free(struct event **events);
