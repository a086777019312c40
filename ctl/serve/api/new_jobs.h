/* Reads the body of POST /v1/jobs, with the option table and the envelopes that `dispatch` uses. */
#pragma once

#include "ctl/serve/api/accept.h"
#include "proto/job/job_options.h"

enum {
    MAX_JOBS_PER_REQUEST = 1000,
    DEFAULT_KEEP_RESULT_MS = 60 * 60 * 1000,
};

struct new_job {
    struct job_options options;
    struct envelope envelope;
    struct span data; /* inside the body */
};

/* Release with new_jobs_free, also after a failure. */
struct new_jobs {
    struct new_job *each;
    size_t count;
    bool is_array;
    char **texts; /* that the options point to */
    size_t text_count;
};

/*
 * `traceparent` may be NULL. It and the body must outlast the jobs. Fails with EX_NOPERM for a job
 * that is not accepted, and with another status for a bad one.
 */
int new_jobs_read(struct span body, const struct accept_list *accepted, const char *traceparent,
                  struct new_jobs *jobs, struct error *error);

void new_jobs_free(struct new_jobs *jobs);
