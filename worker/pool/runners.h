/* Chooses the kinds of runner that a pool's settings ask for. */
#pragma once

#include "worker/config/settings.h"
#include "worker/run/runner.h"

/* Runs commands, and every other job too unless the pool has long-lived handlers. */
struct runner *runners_new_one_shot(const struct runner *base,
                                    const struct pool_settings *settings);

/* Returns NULL if the pool has no long-lived handlers. */
struct runner *runners_new_long_lived(const struct runner *base, struct store *store,
                                      const struct pool_settings *settings);
