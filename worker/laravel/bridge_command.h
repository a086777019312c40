/* The command line that starts the PHP bridge. */
#pragma once

#include "worker/config/settings.h"
#include "worker/run/launcher.h"

/* The mode for running jobs. PHP may poll for the next one only if that leaves us a core. */
const char *bridge_work_mode(const struct pool_settings *settings);

/* `mode` is one of those that laravel/Bridge.php knows. */
struct launcher *bridge_launcher_new(const struct pool_settings *settings, const char *mode);
