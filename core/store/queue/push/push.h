/* New jobs, in requests that Redis takes whole or not at all. */
#pragma once

#include "core/store/store.h"
#include "proto/job/job_options.h"

enum {
    MAX_DEBOUNCED_JOBS = 100 /* in a request, as each takes Redis ten commands */
};

struct push_request;

/* Release by sending it, or with push_request_free. */
struct push_request *push_request_new(const struct store_queue *queue,
                                      const struct job_options *options);
void push_request_free(struct push_request *push);

/* Proof that a request has been carried out, which Redis keeps for a time. */
struct push_receipt {
    const char *name; /* the same for a request and its repeats; hex digits and dashes */
    int64_t life_ms;
};

/*
 * For jobs that differ in their options, but all keep their results. `options` are the first's, and
 * `receipt` may be NULL. With one, a repeat queues nothing and gets the ids of the first request.
 * Later requests may overtake it.
 */
struct push_request *push_request_new_mixed(const struct store_queue *queue,
                                            const struct job_options *options,
                                            const struct push_receipt *receipt);

/* Like it, but each job has a receipt of its own. All must pass push_can_have_own_receipt. */
struct push_request *push_request_new_with_receipts(const struct store_queue *queue,
                                                    int64_t receipt_life_ms);
bool push_can_have_own_receipt(const struct job_options *options);

/* For that one: names the receipt of the job that is added next. */
void push_request_use_receipt(struct push_request *push, const char *name);

/* For either: gives the options of the job that is added next. */
void push_request_use(struct push_request *push, const struct job_options *options);

/* Whether it has as many jobs, for their options, as Redis can take without holding up others. */
bool push_request_is_costly(const struct push_request *push);

/* Ends the jobs' ids in numbers from `first` on, as `options->batch` needs for its own. */
void push_request_number_from(struct push_request *push, int64_t first);

/* Adds a job with this `data`, which must be valid JSON. Fails if the payload is too large. */
int push_request_add(struct push_request *push, const struct envelope *envelope, struct span data,
                     struct error *error);

bool push_request_is_full(const struct push_request *push);
size_t push_request_count(const struct push_request *push);

/* The jobs' ids, a line each. In the callback, a duplicate has the id of the job already queued. */
struct span push_request_ids(const struct push_request *push);

/* In the callback: how many of the jobs were left out as duplicates. */
size_t push_request_duplicate_count(const struct push_request *push);
bool push_request_is_duplicate(const struct push_request *push, size_t index);

/* With an error of EX_TEMPFAIL the jobs may be queued; with any other they are not. */
typedef void push_callback(void *owner, const struct push_request *push, const struct error *error);

void push_request_send(struct push_request *push, push_callback *callback, void *owner);

/* Fails as push_request_add would. */
int push_check_size(const struct envelope *envelope, struct span data, struct error *error);

struct push_claim {
    const char *key; /* from schedule_ops_claims_beside */
    int64_t instant;
    const char *owner;
};

/* Pushes one job only if it is the first to claim a task's instant. Returns NULL on failure. */
struct redis_request *push_claiming(const struct store_queue *queue,
                                    const struct job_options *options,
                                    const struct envelope *envelope, struct span data,
                                    const struct push_claim *claim, struct error *error);

/* Whether nothing was queued, as the search for a duplicate must go on. Send it again at once. */
bool push_must_repeat(const redisReply *reply);

struct claimed_push {
    struct span owner; /* of the instant; empty if that is too old to tell */
    struct span id;    /* of its job, or of the job that it duplicates */
    bool is_duplicate;
};

struct claimed_push push_read_claimed(const redisReply *reply);
