/* The jobs that the workers say they run. One reading of the fleet serves all who ask meanwhile. */
#pragma once

#include "ctl/serve/backend.h"
#include "proto/json/json.h"

/* Fill in the backend and zero the rest. Release with progress_free. */
struct progress {
    struct backend *backend;
    json_t *jobs;    /* by id */
    int64_t read_ms; /* monotonic */
    bool is_reading;
};

/* Whether the last reading is recent. If it is not, another begins. */
bool progress_is_fresh(struct progress *progress);

/* The job's `attempt`, and any `progress` and `note`; NULL if no worker has said that it runs it.
 */
json_t *progress_of(const struct progress *progress, struct span id);

void progress_free(struct progress *progress);
