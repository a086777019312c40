/* What a worker says about itself, and the JSON in which it is kept. Every part is bounded. */
#pragma once

#include "proto/json/json.h"

enum {
    WORKER_STATUS_MAX_JOBS = 100
};

struct worker_status_job {
    struct span id;
    struct span queue;
    struct span name;
    int64_t attempt;
    int64_t age_ms;
    int64_t percent;  /* negative if it has reported no progress */
    struct span note; /* that came with the progress */
};

struct worker_status {
    struct span host;
    int64_t pid;
    struct span name;    /* its --name, or those of its pools; may be empty */
    struct span queues;  /* between commas */
    struct span state;   /* "working", "paused", "down" or "stopping" */
    struct span problem; /* why it cannot work; empty if it can */
    int64_t concurrency;
    int64_t busy;         /* running jobs, of which `jobs` lists the oldest hundred */
    int64_t done;         /* attempts ended since it started */
    int64_t memory_bytes; /* with its handlers */
    int64_t uptime_ms;
    int64_t obeyed; /* the serial of the fleet's orders that it has acted on */
    struct worker_status_job jobs[WORKER_STATUS_MAX_JOBS];
    size_t job_count;
    json_t *parsed; /* what worker_status_parse's spans point into */
};

/* Keeps the list in order, oldest first. A full one loses its youngest job. */
void worker_status_add_job(struct worker_status *status, struct worker_status_job job);

json_t *worker_status_json(const struct worker_status *status);

/* False if `json` is no such record. Either way, release it with worker_status_free. */
bool worker_status_parse(struct span json, struct worker_status *status);
void worker_status_free(struct worker_status *status);
