/* Which waiting or failed jobs a person means, and how far a search for them has come. */
#pragma once

#include "proto/payload.h"

/* A zeroed one takes every job. */
struct job_filter {
    const char *name;  /* the whole name, in any case, where * and ? are wildcards */
    const char *text;  /* found anywhere in the job, in any ASCII case */
    const char *batch; /* its id */
    int64_t older_than_ms;
    int64_t newer_than_ms;
};

bool filter_is_set(const struct job_filter *filter);

bool filter_takes_name(const struct job_filter *filter, struct span name);

bool filter_takes_batch(const struct job_filter *filter, const struct payload *payload);

/* A negative age is unknown, and passes only if no age is asked for. */
bool filter_takes_age(const struct job_filter *filter, int64_t age_ms);

/* Looks in `bytes` as they are and, if they are JSON, with their escapes undone. */
bool filter_takes_text(const struct job_filter *filter, struct span bytes);

/* A zeroed one starts at the first job, and goes on to the last. */
struct job_cursor {
    int64_t offset;      /* jobs to pass over, taken or not; afterwards, where to go on */
    int64_t deadline_ms; /* monotonic: no further page is read after it; 0 for none */
    bool is_at_end;      /* set by the walk */
};

bool cursor_has_time(const struct job_cursor *cursor);
