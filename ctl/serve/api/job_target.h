/* The job that a request to /v1/jobs/ID is about. */
#pragma once

#include "base/identity.h"
#include "core/store/flow/flows.h"
#include "proto/json/json.h"

#include <event2/http.h>

struct job_target {
    char id[UUID_LENGTH + 1];
    char *queue; /* NULL for the default; release with free */
    int64_t wait_ms;
};

/* Fails with EX_CHECK_FAILED unless `id` is of the kind that the API gives out. */
int job_target_read(struct evhttp_request *request, struct span id, struct job_target *target,
                    struct error *error);

/* Sets the one error for a job that is unknown, has expired, or did not come through the API. */
int job_target_fail_unknown(struct error *error);

/* The start of every reply about the job. */
json_t *job_target_view(const struct job_target *target, const struct store_queue *queue,
                        struct span state);

/* That for a job that has ended, with its result or the cause of its failure. */
json_t *job_target_view_end(const struct job_target *target, const struct store_queue *queue,
                            struct flow_result end);
