/* config/horizon.php, where it is the source of a worker's pools. */
#pragma once

#include "core/config/options.h"
#include "worker/config/settings.h"

/* A zeroed one is no source. */
struct horizon_source {
    json_t *plan;
    struct document *document;
    const char *environment; /* from --environment, or NULL */
    const char *connection;  /* if not NULL, only the supervisors on this one run */
};

extern const struct option_table horizon_options;

/*
 * Leaves `source` without a plan if the flags name queues or a handler, or the application has no
 * supervisor for them. `config` is queue.yaml or NULL. The application is asked if `plan` is NULL.
 */
int horizon_source_open(struct horizon_source *source, const struct command_line *line,
                        const struct document *config, json_t *plan, struct error *error);
void horizon_source_close(struct horizon_source *source);

bool horizon_source_includes(const struct horizon_source *source, const struct node *pool);

/* Does what a supervisor needs beyond a pool of queue.yaml, after the flags have been applied. */
void horizon_source_adapt(const struct horizon_source *source, const char *key,
                          const struct command_line *line, struct pool_settings *settings);

/* Logs where the pools come from, and what in the file has no effect. */
void horizon_source_log(const struct horizon_source *source);
