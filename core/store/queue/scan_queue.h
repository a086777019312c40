/* For this folder. Runs the scripts that go through a whole queue in steps: lua/lib/census.lua. */
#pragma once

#include "core/store/store.h"

/* The scripts have the same numbers. */
enum queue_scan_place {
    QUEUE_SCAN_END,
    QUEUE_SCAN_DELAYED,
    QUEUE_SCAN_READY,
    QUEUE_SCAN_RESERVED,
    QUEUE_SCAN_MOVING, /* the jobs that run now or next, and then all from QUEUE_SCAN_DELAYED on */
};

enum {
    QUEUE_SCAN_STOP = 1
};

struct queue_scan {
    const struct redis_script *script;
    enum queue_scan_place start;
    const struct span *arguments;
    size_t argument_count;

    /* Gets each step's reply. Returns 0 to go on, QUEUE_SCAN_STOP or -1. May be NULL. */
    int (*hear)(void *owner, const redisReply *step, struct error *error);
    void *owner;
};

/* A call with the keys that all these scripts take. */
struct redis_request *queue_scan_request(const struct redis_script *script,
                                         const struct store_queue *queue);

/* Runs the loop until the last step. */
int queue_scan_run(const struct store_queue *queue, const struct queue_scan *queue_scan,
                   struct error *error);
