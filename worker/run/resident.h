/* Runs jobs in long-lived handlers, and keeps as many of those as there is work for. */
#pragma once

#include "worker/run/handler.h"

/* Another kind of runner may have this as its first member, and replace parts of its type. */
struct resident {
    struct runner base;
    struct handler_settings settings;
    size_t min_handlers;
    TAILQ_HEAD(handler_list, handler) handlers; /* the oldest first, and first to get jobs */
    size_t usual_slots;                         /* what handlers say in `ready`; 0 until one has */
    size_t demand;                              /* as `scale` was last told */
    struct timer *boot_pause;
    struct timer *idle_check;
};

extern const struct runner_type resident_type;

/*
 * Takes over `runner`, which must come from allocate, and the launcher. `base` gives the guards
 * and the listener. Handlers start with the first call of `scale`.
 */
struct runner *resident_init(struct resident *runner, const struct runner *base,
                             const struct handler_settings *settings, size_t min_handlers);
