/* Looks for one unfinished job by its id. Redis searches, and sends only what matches. */
#pragma once

#include "core/store/queue/jobs/jobs.h"

/* How far a search of one queue has come: see scan_queue in lua/lib/places.lua. */
struct scan_position {
    int64_t place; /* PLACE_NONE once it has ended */
    char cursor[64];
    int64_t due_ms; /* at PLACE_MOVING: when the job is or was due, in Unix time; 0 if unknown */
};

struct job_finder {
    const char *id; /* its own, or its chain's */
    void (*visit)(void *owner, const struct listed_job *job);
    void *owner;
};

/* Takes one short step, and runs the loop for it. Returns 1 after visiting the job, 0 or -1. */
int find_job_step(const struct store_queue *queue, const struct job_finder *finder,
                  struct scan_position *position, struct error *error);
