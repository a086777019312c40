/* Puts the same questions to many queues, in one round trip for each hundred of them. */
#pragma once

#include "core/store/store.h"

enum {
    QUEUE_PIPELINE_STOP = 1
};

struct queue_pipeline {
    /* Makes a queue's requests. They may run in any order, and each must be light work. */
    void (*ask)(void *owner, const struct store_queue *queue, struct redis_request **requests);
    size_t question_count;

    /*
     * Gets their replies, in the order of the names, and may call Redis itself. Returns 0 to go
     * on, QUEUE_PIPELINE_STOP to end the pipeline well, or -1. May be NULL.
     */
    int (*hear)(void *owner, const struct store_queue *queue, redisReply *const *replies,
                struct error *error);
    void *owner;

    /*
     * A name whose keys are no queue's is passed over, so that it hides no others. The first is
     * described here; if this is NULL, the pipeline fails with that once it has heard the rest.
     */
    struct error *left_out;
};

/* `names` ends in NULL. Runs the loop until it has its answers. */
int queue_pipeline_run(struct store *store, char *const *names,
                       const struct queue_pipeline *pipeline, struct error *error);
