/* Writes new payloads, which a stock Laravel worker can run too. */
#pragma once

#include "base/identity.h"
#include "proto/job/backoff.h"
#include "proto/job/flow.h"
#include "proto/job/payload.h"

/* What makes a member depend on when its job is pushed. Each is 0 if there is none. */
struct job_timing {
    int64_t retry_for_ms; /* gives `retryUntil` */
    int64_t expires_ms;   /* gives `startBy` */
    int64_t due_ms;       /* Unix time; gives `delayedFor` */
};

/* A job's own settings. What is negative or absent is left to the worker's flags. */
struct job_settings {
    int64_t tries;
    int64_t timeout_ms;
    int64_t retry_until_ms;
    int64_t delay_ms; /* only noted, so that it is not taken for a wait for a worker */
    struct job_timing timing;
    struct backoff backoff;
    struct flow flow;
    const struct span *tags; /* plain text, as the two below are */
    size_t tag_count;
    struct span group;
    struct span traceparent;
    bool is_by_wildcard;
};

/* All that a run of jobs has in common. */
struct envelope {
    struct buffer members;
    struct job_timing timing;
    bool starts_chain; /* so that its payloads may grow by FLOW_GROWTH_BYTES */
};

/* `name` must be UTF-8. Release with envelope_free. */
void envelope_init(struct envelope *envelope, struct span name,
                   const struct job_settings *settings);

/* For the job that follows `previous` in a chain, and has its settings. */
void envelope_init_next(struct envelope *envelope, const struct flow_step *step,
                        const struct payload *previous);

void envelope_free(struct envelope *envelope);

/* Adds a payload up to where its data starts. */
void envelope_add_head(struct buffer *out, const struct envelope *envelope,
                       const char uuid[UUID_LENGTH]);

/* Adds what follows the data of a job that is pushed at `now_ms`. */
void envelope_add_tail(struct buffer *out, const struct job_timing *timing,
                       const char uuid[UUID_LENGTH], int64_t now_ms);

/* Adds a whole payload around `data`, which must be valid JSON. */
void envelope_add_payload(struct buffer *out, const struct envelope *envelope,
                          const char uuid[UUID_LENGTH], struct span data, int64_t now_ms);

/* Spells a UUID of the same form that depends on nothing but `parent` and `salt`. */
void uuid_derive(char uuid[UUID_LENGTH], struct span parent, struct span salt);
