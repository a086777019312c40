/* Gets a pool its jobs: when to look at which queue, and waking up when one is pushed. */
#pragma once

#include "worker/lease/queue_leases.h"

struct intake_settings {
    char *const *queues;
    size_t queue_count;
    const struct number_list *weights; /* one for each queue; empty for strict order */
    int64_t sleep_ms;
};

struct intake;

/* `on_job` and the holder's on_change both get the holder's owner. */
struct intake *intake_new(struct holder *holder, const struct intake_settings *settings,
                          void (*on_job)(void *owner, struct job *job));

/* Only once nothing in flight can call back. */
void intake_free(struct intake *intake);

size_t intake_queue_count(const struct intake *intake);
struct custody *intake_custody(const struct intake *intake, size_t index);

/*
 * Makes the call that is due, if any, for up to `wanted` jobs. If `could_take_more`, now or with
 * another handler, it also waits for pushes. Call it again after every on_change.
 */
void intake_ask(struct intake *intake, size_t wanted, bool could_take_more);

/* Stops waiting for pushes, which would take wake-ups from other workers. */
void intake_close(struct intake *intake);

/* How many jobs the calls in flight may bring. */
size_t intake_expected(const struct intake *intake);

/* How many jobs seem to be ready, beyond those. */
int64_t intake_backlog(const struct intake *intake);

/* Whether some queue's jobs wait for its fleet-wide limit. */
bool intake_is_limited(const struct intake *intake);

/* Whether a lease has expired that is not known to be longer than this. */
bool intake_awaits_takeover(const struct intake *intake, int64_t max_lease_ms);

/* A skipped queue is neither looked at nor waited for, and counts as having nothing ready. */
void intake_set_skipped(struct intake *intake, size_t index, bool is_skipped);

/* Has the next call look at this custody's queue, or at all of them for NULL. */
void intake_look_again(struct intake *intake, const struct custody *custody);

/* Whether the latest looks found nothing ready, due or expired; or, if `wholly`, no job at all. */
bool intake_is_dry(const struct intake *intake, bool wholly);
