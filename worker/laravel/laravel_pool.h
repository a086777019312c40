/* A pool whose jobs run in a Laravel application. */
#pragma once

#include "core/store/store.h"
#include "worker/config/settings.h"
#include "worker/run/handler.h"

/*
 * Gives the pool what it takes from `app`, which may be NULL: its default queue and, unless it has
 * another handler, its way to run jobs and artisan's default limits.
 */
int laravel_pool_complete(struct pool_settings *settings, struct laravel_app *app,
                          struct error *error);

/* Warns if flags or the environment have sent the pool to other keys than its application's. */
void laravel_pool_check_location(const struct pool_settings *settings, const struct store *store);

/* The mode for running jobs. PHP may poll for the next one only if that leaves us a core. */
const char *laravel_work_mode(const struct pool_settings *settings);

/* Makes `handler` the bridge, in that mode or as the "clerk". Returns its argv, for texts_free. */
char **laravel_pool_bridge(const struct pool_settings *settings, const char *mode,
                           struct handler_settings *handler);
