/* For a queue whose keys have two spellings, as proto/keys.h explains. */
#pragma once

#include "core/store/store.h"

/* Gives the queue its other spelling, if only that one has jobs or a worker. Runs the loop. */
void spelling_follow_jobs(struct store_queue *queue);

/*
 * Moves some jobs to the queue from its other spelling. A worker gives the time by which it will
 * have called again, and keeps its own jobs from being moved away until then; others give 0.
 * The reply is 0 once none are left.
 */
struct redis_request *spelling_merge_request(const struct store_queue *queue, int64_t served_ms);

/* Moves them all, and runs the loop meanwhile. Does nothing where there is one spelling. */
int spelling_merge_all(const struct store_queue *queue, int64_t served_ms, struct error *error);

/* The list that a push under the other spelling adds a token to. Release with free. */
char *spelling_other_notify_key(const struct store_queue *queue);
