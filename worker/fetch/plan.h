/* Which queues the next reserve call asks, in what order and for how much. */
#pragma once

#include "core/store/lease/lease_ops.h"

/* What the worker last learned of a queue. */
struct plan_input {
    size_t group;    /* one call can name queues of one group only */
    int64_t weight;  /* 0 in every queue for strict order */
    double served;   /* jobs taken, divided by the weight */
    int64_t backlog; /* ready jobs that no call in flight is after */
    bool is_usable;
    bool needs_poll;  /* it has been woken, or its poll is due */
    bool is_awaited;  /* a poll of it is in flight, and later queues must hear its result first */
    bool may_be_seen; /* it seemed empty, but long enough ago to poll while we are there */
};

struct plan {
    size_t wanted;
    size_t count; /* 0 if there is no call to make */
    struct plan_step {
        size_t queue;
        size_t quota;
        int64_t expected; /* how many it will give, if its backlog is right */
    } steps[MAX_QUEUES_PER_CALL];
};

/* `order` holds each index of `queues` once. It is kept between calls, and sorted here. */
void plan_make(struct plan_input *queues, size_t *order, size_t count, size_t wanted,
               struct plan *plan);
