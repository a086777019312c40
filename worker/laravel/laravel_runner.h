/* Runs jobs in a Laravel application: resident PHP bridges, and an exporter of failures. */
#pragma once

#include "worker/config/settings.h"
#include "worker/run/handler.h"

/* `base` gives the guards and the listener, and `limits` says when to replace a bridge. */
struct runner *laravel_runner_new(const struct runner *base, struct handler_settings limits,
                                  struct store *store, const struct pool_settings *settings);
