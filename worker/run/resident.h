/* Runs jobs in long-lived handlers, and keeps as many of those as there is work for. */
#pragma once

#include "worker/run/handler.h"

/* `base` gives the guards and the listener. Handlers start with the first call of `scale`. */
struct runner *resident_new(const struct runner *base, const struct handler_settings *settings,
                            size_t min_handlers);

/* Whether any of its handlers wants nothing from this queue. */
bool resident_skips(const struct runner *runner, const char *queue);

/* Tells the jobs that asked for it that the worker is stopping. */
void resident_interrupt(struct runner *base);
