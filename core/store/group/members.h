/* Which jobs are in a group. Only scripts can tell, so each call runs the loop for its answer. */
#pragma once

#include "core/store/store.h"

/* Both ends are in it. It is empty if `lowest` is the greater. */
struct score_range {
    double lowest;
    double highest;
};

/* Whether a job with this score in the delayed set is ready, and waits there for its group's turn.
 */
bool score_is_parked(double score);

/* The scores of all jobs that are really delayed. */
struct score_range delayed_scores(void);

/* The scores at which the group's jobs are parked, or those of all groups if `name` is NULL. */
int group_read_scores(const struct store_queue *queue, const char *name, struct score_range *scores,
                      struct error *error);

/* Sets `is_member` for each payload. */
int group_match(const struct store_queue *queue, const char *name, const struct span *payloads,
                size_t count, bool *is_member, struct error *error);
