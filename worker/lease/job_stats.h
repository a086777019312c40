/*
 * Counts what becomes of one queue's jobs, and records that once a second while anything happens.
 * It is only statistics: counts that Redis does not take are dropped, never sent twice. The same
 * timer has Redis free those jobs' results on time, or else a later flow frees them.
 */
#pragma once

#include "worker/job/job_outcome.h"

struct job_stats;

struct job_stats *job_stats_new(struct event_base *base, const struct store_queue *queue);
void job_stats_free(struct job_stats *stats);

void job_stats_add(struct job_stats *stats, const struct job *job, enum settle_result result);

/* Sends all within half a second. With nothing to send, returns false and never calls back. */
bool job_stats_flush(struct job_stats *stats, redis_callback *callback, void *owner);
