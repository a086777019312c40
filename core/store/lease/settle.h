/* How a worker ends its reservations. */
#pragma once

#include "core/store/lease/lease_ops.h"

/* Settles plain jobs as done: add their reserved bytes. The reply counts those still held. */
struct redis_request *acknowledge_request(const struct lease_queue *leases);

/*
 * Ends the far leases (see lua/lib/lease/renewals.lua) of jobs that are no longer reserved. If it
 * `acknowledges`, it first settles them as done, without their bytes. The reply then lists 1 for
 * each job, or 0 if that still needs acknowledge_request.
 */
struct redis_request *far_lease_end_request(const struct lease_queue *leases, bool acknowledges);
void far_lease_end_add_job(struct redis_request *request, int64_t serial);

/*
 * Settles jobs as done that have a flow, but no failed attempts and no next step: add each with the
 * next. The reply lists a settle_result for each, and then whether any may have kept its result.
 */
struct redis_request *complete_request(const struct lease_queue *leases);
void complete_add_job(struct redis_request *request, struct span reserved, struct span id,
                      struct span flow, struct span result);

enum settle_action {
    SETTLE_DONE,
    SETTLE_RETRY,  /* to the back of the queue, after `delay_ms` */
    SETTLE_RETURN, /* to its front */
    SETTLE_FAIL,
    SETTLE_AMEND, /* it stays reserved, as `payload`; a debounced job may instead be dropped,
                     or wait again as `next`, and the result is then SETTLED_NOTHING */
};

struct settlement {
    enum settle_action action;
    struct span reserved;
    struct span payload;
    struct span lease;
    struct span id;
    int64_t delay_ms;
    bool holds;                /* its group, or else its queue, waits for as long */
    struct span attempts;      /* to add to those stored: lines from record_add_attempt */
    struct span summary;       /* from record_add_summary, if it may fail */
    struct span brief_summary; /* likewise, from record_add_brief_summary */
    struct span predecessor;   /* the payload that it returns behind, if that still waits */
    int64_t max_exceptions;    /* if not 0, this attempt counts towards that many */
    int64_t refund_lease_ms; /* how far ahead its score was, if it uses no rate unless it starts */

    /* For a job with a flow. The last two count only if the job ends here. */
    struct span flow;
    struct span result; /* or why it failed */
    struct span next;   /* the payload that follows it in its chain */
};

/* The reply lists a settle_result for each. */
struct redis_request *settle_request(const struct lease_queue *leases,
                                     const struct settlement *settlements, size_t count);
