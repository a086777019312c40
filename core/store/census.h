/* For this folder. Runs the scripts that go through a whole queue in steps: lua/lib/census.lua. */
#pragma once

#include "core/store/store.h"

/* The scripts have the same numbers. */
enum census_place {
    CENSUS_END,
    CENSUS_DELAYED,
    CENSUS_READY,
    CENSUS_RESERVED,
    CENSUS_MOVING, /* the jobs that run now or next, and then all from CENSUS_DELAYED on */
};

enum {
    CENSUS_ENOUGH = 1
};

struct census {
    const struct redis_script *script;
    enum census_place start;
    const struct span *arguments;
    size_t argument_count;

    /* Gets each step's reply. Returns 0 to go on, CENSUS_ENOUGH or -1. May be NULL. */
    int (*hear)(void *owner, const redisReply *step, struct error *error);
    void *owner;
};

/* A call with the keys that all these scripts take. */
struct redis_request *census_request(const struct redis_script *script,
                                     const struct store_queue *queue);

/* Runs the loop until the last step. */
int census_take(const struct store_queue *queue, const struct census *census, struct error *error);
