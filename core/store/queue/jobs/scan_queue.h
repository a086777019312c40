/* Runs a script that goes through a whole queue in steps: see scan_queue in lua/lib/places.lua. */
#pragma once

#include "core/store/store.h"

enum {
    QUEUE_SCAN_STOP = 1
};

struct queue_scan {
    const struct redis_script *script;
    int start; /* FIRST_PLACE, or PLACE_MOVING if the script allows it */
    const struct span *arguments;
    size_t argument_count;

    /* Gets each step's reply. Returns 0 to go on, QUEUE_SCAN_STOP or -1. May be NULL. */
    int (*hear)(void *owner, const redisReply *step, struct error *error);
    void *owner;
};

/* Runs the loop until the last step. */
int queue_scan_run(const struct store_queue *queue, const struct queue_scan *queue_scan,
                   struct error *error);
