/* What a worker says when it starts. */
#pragma once

#include "core/store/store.h"
#include "worker/config/settings.h"

/* Logs which server and keys a pool watches, and how it runs jobs. */
void banner_log(const struct store *store, const struct pool_settings *settings);

/* On a terminal, if the pool's queues are empty, logs where jobs are waiting. Runs the loop. */
void banner_hint(struct store *store, const struct pool_settings *settings);
