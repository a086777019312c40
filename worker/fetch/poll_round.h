/*
 * Polls go in rounds, in which each queue that is due gets one. Otherwise, with more queues than
 * can be polled in one interval, the first would be due again before the last had its turn.
 */
#pragma once

#include "worker/fetch/queue_view.h"

/* A zeroed one is ready. Its times are monotonic. */
struct poll_round {
    int64_t start_ms; /* it has the queues that were due by then */
    int64_t next_ms;  /* when the next may start; 0 until all of its polls have left */
};

/* Starts the next round, if it is time. */
void poll_round_advance(struct poll_round *round, const struct queue_view *views, size_t count,
                        int64_t sleep_ms, int64_t now_ms);

/* Whether the next call should poll this queue. */
bool poll_round_includes(const struct poll_round *round, const struct queue_view *view);

/* When a call should next poll this queue. */
int64_t poll_round_next_ms(const struct poll_round *round, const struct queue_view *view);
