/* Which waiting or failed jobs a person means. */
#pragma once

#include "core/store/queue/jobs/cursor.h"
#include "proto/job/payload.h"

/* A zeroed one takes every job. */
struct job_filter {
    const char *name;  /* the whole name, in any case, where * and ? are wildcards */
    const char *text;  /* in any case */
    const char *tag;   /* exactly */
    const char *batch; /* its id */
    const char *group; /* exactly; walks test it with group_match */
    int64_t older_than_ms;
    int64_t newer_than_ms;
};

bool filter_is_set(const struct job_filter *filter);

bool filter_takes_name(const struct job_filter *filter, struct span name);

/* Whether it asks for anything that only a job's payload has. */
bool filter_needs_payload(const struct job_filter *filter);

/* By its batch and its tags. */
bool filter_takes_members(const struct job_filter *filter, const struct payload *payload);

/* For a job of which only the JSON array of its tags is left. */
bool filter_takes_tags(const struct job_filter *filter, struct span tags);

/* A negative age is unknown, and passes only if no age is asked for. */
bool filter_takes_age(const struct job_filter *filter, int64_t age_ms);

/* The rest look for the filter's text. This one looks in plain text, such as a reason. */
bool filter_takes_text(const struct job_filter *filter, struct span text);

/* A short text must be the whole id, as a few digits are in many ids by chance. */
bool filter_takes_id(const struct job_filter *filter, struct span id);

/* In the strings and numbers of valid JSON, but not in its keys. */
bool filter_takes_values(const struct job_filter *filter, struct span json);

/* In a job's name, its tags and what its sender put in it. In all of one that is not JSON. */
bool filter_takes_payload_text(const struct job_filter *filter, const struct payload *payload);
