/* What can be said about a new job, by `dispatch` and by anything else that makes jobs. */
#pragma once

#include "base/units.h"
#include "proto/job/envelope.h"

enum {
    MAX_LISTED_NAMES = 64,
    MAX_LABEL_BYTES = 256, /* of a tag or a group */
    MAX_UNIQUE_KEY_BYTES = 4096,
};

struct name_list {
    struct span names[MAX_LISTED_NAMES];
    size_t count;
};

/* A negative number was not given. */
struct job_options {
    const char *queue; /* NULL for the default */
    int64_t delay_ms;
    int64_t at_ms;
    int64_t tries;
    int64_t timeout_ms;
    struct backoff backoff;
    const char *retry_until;
    int64_t replicas; /* that must have a job before it counts as queued; 0 for none */
    bool is_unique;
    const char *unique_key;
    int64_t keep_result_ms; /* 0: until a waiter has read it */
    struct name_list then;
    const char *catch_job;
    const char *finally_job;
    int64_t debounce_ms;
    int64_t expires_ms;
    bool is_front;
    struct name_list tags;
    const char *group;
    const char *traceparent; /* left out unless it is valid, as W3C Trace Context asks */

    /* No option: the open batch that the jobs join. The steps are then the batch's. */
    const char *batch;
    bool is_from_api;    /* no option either: see proto/job/api_job.h */
    bool is_by_wildcard; /* nor this: --accept does not spell out its name, or a step's */
};

extern const struct job_options job_option_defaults;

static inline bool job_options_are_unique(const struct job_options *options)
{
    return options->is_unique || options->unique_key;
}

int job_name_check(struct span name, struct error *error);

/* Checks the options and the name, and prepares the envelope. `now_ms` dates a time like 14:30. */
int job_options_make_envelope(const struct job_options *options, const char *name, int64_t now_ms,
                              struct envelope *envelope, struct error *error);
