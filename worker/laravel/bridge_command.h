/* The command line that starts the PHP bridge. */
#pragma once

#include "worker/config/settings.h"
#include "worker/run/launcher.h"

/* The mode for running jobs. PHP may poll for the next one only if that leaves us a core. */
const char *bridge_work_mode(const struct pool_settings *settings);

/* `mode` is one of those that laravel/Bridge.php knows. Takes over `forker`, which may be NULL. */
struct launcher *bridge_launcher_new(const struct pool_settings *settings, const char *mode,
                                     struct forker *forker);

/* A hold on the forker that pools share if their application and niceness are the same. */
struct forker *bridge_forker(struct guards *guards, const struct pool_settings *settings);
