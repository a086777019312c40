/*
 * Keeps a laravel/horizon/HorizonMonitor.php running for each application that has Horizon, or
 * whose config/horizon.php gives the pools. It is a resident handler that gets no jobs, and says:
 *
 *     describe     send me the worker's pools and state as a line of JSON, now and at each change
 *     plan JSON    what config/horizon.php holds now: see core/laravel/horizon.h
 *     terminate, pause, continue      the artisan command horizon:VERB has been run
 */
#pragma once

#include "core/process/guards.h"
#include "worker/config/pool_config.h"

/* These come inside the loop. */
struct monitors_listener {
    void (*on_plan)(void *owner, json_t *plan); /* takes over the reference */
    void (*on_terminate)(void *owner);
    void (*on_pause)(void *owner, bool is_paused);
};

struct horizon_monitors;

struct horizon_monitors *monitors_new(struct guards *guards,
                                      const struct monitors_listener *listener, void *owner);

/* Runs the loop until each has withdrawn its records from Horizon, or has been stopped. */
void monitors_free(struct horizon_monitors *monitors);

/* Starts and ends monitors to suit the pools, and tells them of those. Keeps neither argument. */
void monitors_update(struct horizon_monitors *monitors, const struct pool_config *config,
                     bool is_paused);

/* Replaces each, so that the application is read again. */
void monitors_restart(struct horizon_monitors *monitors);
