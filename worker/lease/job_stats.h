/*
 * Counts what becomes of one queue's jobs, in all and by name, and lists those that are done. It
 * records that once a second while anything happens. What Redis does not take is dropped, never
 * sent twice. The same timer has Redis free those jobs' results on time, or else a later flow does.
 */
#pragma once

#include "worker/job/job_outcome.h"

struct job_stats;

struct job_stats *job_stats_new(struct event_base *base, const struct store_queue *queue);
void job_stats_free(struct job_stats *stats);

void job_stats_add(struct job_stats *stats, const struct job *job, enum settle_result result);

/* Sends all within half a second. With nothing to send, returns false and never calls back. */
bool job_stats_flush(struct job_stats *stats, redis_callback *callback, void *owner);
