/*
 * The keys that a job has to itself: its failed attempts, and its results. A script may touch only
 * the keys that it was given, so whoever learns that a job has left cleans these up next.
 */
#pragma once

#include "core/store/store.h"
#include "proto/job/payload.h"

/* `kind` is "history", for the attempts, or "results". Release with free. */
char *job_key(const struct store_queue *queue, const char *kind, struct span id);

void job_keys_add_attempts(struct redis_request *request, const struct store_queue *queue,
                           struct span id);

/* `id` is a job's, a chain's or a batch's. See lua/lib/flow/results.lua. */
void job_keys_add_results(struct redis_request *request, const struct store_queue *queue,
                          struct span id);

/* Adds the job's attempts to a request that deletes them. `*request` is made at the first job. */
void job_keys_delete_attempts(struct redis_request **request, const struct store_queue *queue,
                              struct span id);

/*
 * If the job may have left a result with a set life, adds it to a request that has Redis free it
 * on time. `*request` is made at the first such job.
 */
void job_keys_move_result(struct redis_request **request, const struct store_queue *queue,
                          const struct payload *payload);

/* The calls below run the loop until they have their answer. */

/* Adds a JSON array of the failed attempts of a job that is still in its queue. */
int job_keys_read_attempts(const struct store_queue *queue, struct span id, struct buffer *out,
                           struct error *error);

/* For an array of the payloads of deleted jobs, from its item `first` on. */
int job_keys_clean_up(const struct store_queue *queue, const redisReply *payloads, size_t first,
                      struct error *error);

/*
 * Deletes the attempts of all jobs of these queues, also of those that left unreported. It needs a
 * scan of the keys, and does nothing where that is refused: such keys expire.
 */
void job_keys_delete_all_attempts(struct store *store, char *const *names);
