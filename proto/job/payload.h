/* Laravel's job payload: finding its members, and writing it back with only ours changed. */
#pragma once

#include "base/buffer.h"

enum {
    PAYLOAD_MAX_BYTES = 64 << 20
};

/* What `attempts` was when the job was new. It is written back in the same way. */
enum attempts_origin {
    ORIGIN_ZERO,
    ORIGIN_ONE, /* Laravel 5.1 to 5.3 */
    /* 0, in a payload that looks like theirs (5.4.0 to 5.4.9): it needs a mark once it counts. */
    ORIGIN_ZERO_UNMARKED,
};

/* Each member is the span of its JSON value inside `text`, or absent. */
struct payload {
    struct span text;
    struct span job;
    struct span data;
    struct span uuid;
    struct span id;
    struct span display_name;
    struct span attempts;
    struct span max_tries;
    struct span max_exceptions;
    struct span fail_on_timeout;
    struct span backoff;
    struct span delay;
    struct span timeout;
    struct span retry_until;
    struct span timeout_at;
    struct span created_at;
    struct span delayed_for; /* ours, as a worker may take `delay` for a backoff */
    struct span retry_for; /* ours: the duration that gives the next job of a chain its deadline */
    struct span start_by;  /* ours: when it expires, unless it has started; 0 for never */
    struct span by_wildcard; /* ours: true if its name, or a later step's, is not to be resolved */
    struct span jitter;      /* ours: true if each backoff is to vary at random */
    struct span tags;        /* see proto/search/tags.h */
    struct span group;
    struct span traceparent;
    struct span flow;          /* see proto/job/flow.h */
    struct span lease;         /* the last of `lease_count`: see proto/job/lease.h */
    struct span attempts_from; /* ours: see ORIGIN_ZERO_UNMARKED */
    size_t lease_count;
    enum attempts_origin origin;
    int64_t attempt_count; /* the attempts made, whatever the origin; 0 if it does not say */
};

/* Returns NULL, or why `text` is no job. Then `payload` has the members found before that. */
const char *payload_parse(struct span text, struct payload *payload);

/* The id that the payload gives itself, if it is fit for a key and a log line; else absent. */
struct span payload_id(const struct payload *payload);

/* Adds an id made from the content. It is the same on every attempt. */
void payload_add_made_id(struct buffer *out, const struct payload *payload, bool is_readable);

/* Whether the id has the form of those. */
bool payload_may_have_made(struct span id);

/* The inside of the JSON string that names the job: its class, for Laravel's object jobs. */
struct span payload_name(const struct payload *payload);

/* Whether the text is a `traceparent` of W3C Trace Context. */
bool traceparent_is_valid(struct span text);

/* The text of its `traceparent`, if that is valid; else absent. */
struct span payload_traceparent(const struct payload *payload);

/* `retryUntil` in Unix milliseconds, or 0. */
int64_t payload_retry_until_ms(const struct payload *payload);

/* When it could first run, in Unix milliseconds. False if it does not say. */
bool payload_first_due_ms(const struct payload *payload, int64_t *ms);

/* A member that counts seconds, in milliseconds. False unless it is a number, bare or quoted. */
bool payload_seconds(struct span value, int64_t *ms);

/* Adds the payload with no `lease` but the one given, if any, and with so many attempts made. */
void payload_add(struct buffer *out, const struct payload *payload, int64_t attempts,
                 struct span lease);

/* Keeps the payload that `out` has from `start` on from expiring. */
void payload_lift_expiry(struct buffer *out, size_t start);

/* Adds it as a job that is first due now, with no attempts, expiry or past `retryUntil`. */
void payload_add_reset(struct buffer *out, const struct payload *payload, int64_t now_ms);
