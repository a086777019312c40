/*
 * The `flow` member, which ties a job to a waiter, a unique key, a chain or a batch. A worker
 * settles such a job through lua/lease/settle.lua; jobs without one never come near it.
 */
#pragma once

#include "base/buffer.h"

enum {
    FLOW_RESULT_BYTES = 64 << 10,
    /* What a result may add to the next payload of a chain, with every byte escaped. */
    FLOW_GROWTH_BYTES = 7 * FLOW_RESULT_BYTES,
};

enum flow_member {
    FLOW_UNIQUE,   /* its key; lua/lib/payload.lua fills an empty one from the name and data */
    FLOW_DEBOUNCE, /* true if a newer job with that key replaces it */
    FLOW_BATCH,    /* its batch's id */
    FLOW_KEEP,     /* how many ms to keep its result; 0 is until a waiter has read it */
    FLOW_ROOT,     /* the id of its chain's first job, under which all that is kept */
    FLOW_THEN,     /* an array of the names of the jobs to follow it */
    FLOW_CATCH,    /* the name of the job to follow a failure */
    FLOW_FINALLY,  /* the name of the job to end the chain either way */
    FLOW_RESULT,   /* of the job before it */
    FLOW_ERROR,    /* why the job before it failed */
    FLOW_MEMBER_COUNT,
};

/* Each member is a JSON value, or absent. */
struct flow {
    struct span members[FLOW_MEMBER_COUNT];
};

/* Reads any valid JSON value, or an absent one. Members of the wrong type are left out. */
struct flow flow_parse(struct span value);

/* Adds `,"flow":{...}`, unless it has no members. */
void flow_add(struct buffer *out, const struct flow *flow);

/* Whether any job may follow it. */
bool flow_has_steps(const struct flow *flow);

/* Whether it follows another job. */
bool flow_is_step(const struct flow *flow);

/* Whether anyone may come to read the job's result. */
bool flow_wants_result(const struct flow *flow);

/* Adds more of a result, up to FLOW_RESULT_BYTES. Past that, it ends in a mark that it was cut. */
void flow_add_result(struct buffer *result, struct span bytes);

/* The next job of a chain. Release with flow_step_free. */
struct flow_step {
    struct span name; /* a JSON string; absent if the chain has ended */
    bool is_link;     /* one of `then`, and not a catch or finally */
    struct flow flow;
    struct buffer texts[3];
};

/* What follows the job `id`, which is done with the result `text` or has failed with that cause. */
struct flow_step flow_next_step(const struct flow *flow, struct span id, bool is_done,
                                struct span text);
void flow_step_free(struct flow_step *step);
