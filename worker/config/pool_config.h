/* The pools that this process runs: those of queue.yaml or config/horizon.php, or one of flags. */
#pragma once

#include "core/daemon/log.h"
#include "core/startup/location.h"
#include "worker/config/horizon_source.h"
#include "worker/config/settings.h"

struct pool_spec {
    struct pool_config *config;
    const char *key; /* its name in the file; "" for a pool made of flags alone */
    struct pool_settings settings;
    struct location location;
    const char *digest; /* equal for two readings of a pool that has not changed */
};

struct pool_config {
    struct document *document; /* or NULL */
    struct horizon_source horizon;
    struct declarations declarations;
    struct pool_spec *specs;
    size_t count;
    struct log_settings log;
    bool is_from_file;
    bool is_selection; /* the flags chose something other than all that there is to run */
    size_t users;
};

extern const struct option_table pool_config_options;

/* Returns NULL on failure. The caller is its first user. See horizon_source_open for the plan. */
struct pool_config *pool_config_read(const struct command_line *line, json_t *horizon_plan,
                                     struct error *error);

/* Marks the declarations that differ from those of the previous reading. */
void pool_config_mark_edits(struct pool_config *config, const struct pool_config *previous);

/* Logs each declared queue that none of the file's pools serves, as its name may be misspelled. */
void pool_config_warn_of_unserved(const struct pool_config *config);

/* Frees it once it has no user left. */
void pool_config_release(struct pool_config *config);
