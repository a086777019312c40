/* Gets a pool its jobs. It decides when to poll which queue, and wakes when a job is pushed. */
#pragma once

#include "core/store/queue/settings/declaration.h"
#include "worker/lease/queue_leases.h"

struct fetcher_settings {
    char *const *queues;
    size_t queue_count;
    const struct declarations *declarations;
    const struct number_list *weights; /* one for each queue; empty for strict order */
    size_t min_per_queue;
    int64_t sleep_ms;
};

struct fetcher;

/* `on_job` and the holder's on_change both get the holder's owner. */
struct fetcher *fetcher_new(struct lease_owner *holder, const struct fetcher_settings *settings,
                            void (*on_job)(void *owner, struct job *job));

/* Only once nothing in flight can call back. */
void fetcher_free(struct fetcher *fetcher);

/*
 * Makes the call that is due, if any, for up to `wanted` jobs. If `could_take_more`, now or with
 * another handler, it also waits for pushes. Call it again after every on_change.
 */
void fetcher_ask(struct fetcher *fetcher, size_t wanted, bool could_take_more);

/* In its place under `min_per_queue`. Of `free_count` slots, `ready_count` have a handler. */
void fetcher_ask_keeping_slots(struct fetcher *fetcher, size_t ready_count, size_t free_count);

/* For `min_per_queue`: the job has taken a slot (1) or left it (-1). */
void fetcher_count_slot(struct fetcher *fetcher, const struct job *job, int change);

/* How many of these free slots need a handler now. */
size_t fetcher_demand(const struct fetcher *fetcher, size_t free_count);

/* Stops waiting for pushes, which would take wake-ups from other workers. */
void fetcher_close(struct fetcher *fetcher);

/* How many jobs the calls in flight may bring. */
size_t fetcher_expected(const struct fetcher *fetcher);

/* How many jobs seem to be ready, beyond those. */
int64_t fetcher_backlog(const struct fetcher *fetcher);

/* Whether some queue's jobs wait for its fleet-wide limit. */
bool fetcher_is_limited(const struct fetcher *fetcher);

/* Whether a lease has expired that is not known to be longer than this. */
bool fetcher_awaits_takeover(const struct fetcher *fetcher, int64_t max_lease_ms);

/* A skipped queue is neither polled nor waited for, and counts as having nothing ready. */
void fetcher_set_skipped(struct fetcher *fetcher, size_t index, bool is_skipped);

/* Has the next call poll the queue of these leases, or at all of them for NULL. */
void fetcher_poll_again(struct fetcher *fetcher, const struct queue_leases *leases);

/* Whether the latest polls found nothing ready, due or expired; or, if `wholly`, no job at all. */
bool fetcher_is_dry(const struct fetcher *fetcher, bool wholly);
