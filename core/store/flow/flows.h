/* How a job, chain or batch is doing. Each call runs the loop until it has its answer. */
#pragma once

#include "core/store/store.h"

enum {
    FLOW_NO_RESULTS = -1
};

/* The spans are good only during the visit. */
struct batch_status {
    struct span id;
    struct span job;   /* the name of its jobs */
    struct span state; /* open (to more jobs), abandoned, running, done, failed or cancelled */
    int64_t created_ms;
    int64_t ended_ms; /* negative until it is done, failed or cancelled */
    int64_t now_ms;   /* by the server's clock, like those two */
    int64_t total;    /* the sum of the next five */
    int64_t pending;
    int64_t done;
    int64_t failed;
    int64_t cancelled;
    int64_t lost;            /* left the queue unreported, as under a stock Laravel worker */
    bool was_cut;            /* its input did not come to its end */
    int64_t dropped_results; /* for want of a waiter to read them */
};

/* Reads what batch_row of lua/lib/flow/batch.lua gives. */
struct batch_status batch_status_of(const redisReply *row);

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
    int64_t due_ms; /* Unix time, while a pending job is delayed; else 0 */
    struct batch_status batch;
    size_t result_count; /* of a batch's jobs */
    int64_t last_result; /* its number */
    redisReply *reply;
};

/* A batch forgets its results up to the number `last_read`, and gives the next. Start with 0. */
int flow_poll(const struct store_queue *queue, const char *id, int64_t last_read,
              struct flow_news *news, struct error *error);

/* The same in two halves, for a caller that must not run the loop. The news takes the reply. */
struct redis_request *flow_poll_request(const struct store_queue *queue, const char *id,
                                        int64_t last_read);
struct flow_news flow_news_read(redisReply *reply, const char *id);

struct flow_result flow_news_result(const struct flow_news *news, size_t index);
void flow_news_free(struct flow_news *news);

/* Where a job or chain with a pending result is. The cost does not depend on how many jobs wait. */
struct flow_place {
    enum queue_key place; /* KEY_NONE if it is no longer pending */
    struct span job_id;   /* of the chain's job that runs */
    bool may_be_running;  /* after all: too many jobs run to look at each */
};

struct redis_request *flow_place_request(const struct store_queue *queue, const char *id);
struct flow_place flow_place_read(const redisReply *reply);

/*
 * Searches the whole queue for the flow's jobs. If none is there and its version is still the one
 * given, a worker that knows nothing of flows has taken them, and they are counted as lost.
 */
int flow_give_up_if_gone(const struct store_queue *queue, const char *id, int64_t version,
                         struct error *error);
