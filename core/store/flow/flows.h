/* How a job, chain or batch is doing. Each call runs the loop until it has its answer. */
#pragma once

#include "core/store/flow/batches.h"

enum {
    FLOW_NO_RESULTS = -1
};

/* How a job ended. */
struct flow_result {
    struct span ending; /* pending, done, failed, cancelled or lost; or expired, in a batch */
    struct span id;
    /* What it gave. Of a failure: a line each for its id, what it was and why, then its output. */
    struct span text;
};

/* Release with flow_news_free. */
struct flow_news {
    bool is_known;
    bool is_batch;
    int64_t version;
    struct flow_result job;
    struct batch_status batch;
    size_t result_count; /* of a batch's jobs */
    int64_t last_result; /* its number */
    redisReply *reply;
};

/* A batch forgets its results up to the number `last_read`, and gives the next. Start with 0. */
int flow_poll(const struct store_queue *queue, const char *id, int64_t last_read,
              struct flow_news *news, struct error *error);
struct flow_result flow_news_result(const struct flow_news *news, size_t index);
void flow_news_free(struct flow_news *news);

/*
 * Searches the whole queue for the flow's jobs. If none is there and its version is still the one
 * given, a worker that knows nothing of flows has taken them, and they are counted as lost.
 */
int flow_give_up_if_gone(const struct store_queue *queue, const char *id, int64_t version,
                         struct error *error);
