/*
 * The search for a job that may be in any state, in any of some queues. It runs in Redis in short
 * steps, and can stop and go on. It does not miss a job that moves or ends meanwhile.
 */
#pragma once

#include "core/report/job_status.h"

/* A zeroed one is at the start. */
struct job_search_cursor {
    int64_t started_ms; /* Unix time, like the next */
    int64_t recorded_by_ms;
    int64_t stage;
    int64_t queue; /* its index among the names */
    int64_t chunk; /* of its done jobs */
    struct scan_position position;
};

/* As text, for a client to send back. */
void job_search_cursor_add(struct buffer *out, const struct job_search_cursor *cursor);
bool job_search_cursor_parse(struct span text, struct job_search_cursor *cursor);

enum job_search_result {
    JOB_SEARCH_FAILED = -1,
    JOB_SEARCH_NOT_FOUND,
    JOB_SEARCH_FOUND,
    JOB_SEARCH_OUT_OF_TIME,
    /* A worker may have yet to record the job as done. Go on after JOB_SEARCH_PAUSE_MS. */
    JOB_SEARCH_WAITING,
};

enum {
    JOB_SEARCH_PAUSE_MS = 100
};

struct job_search {
    struct job_query query;
    bool needs_payload; /* a waiting job is searched for even if it keeps its result */
    struct job_search_cursor cursor;
    int64_t deadline_ms; /* monotonic: no further step is taken after it; 0 for none */
};

/* Runs the loop. `names` ends in NULL. */
enum job_search_result job_search_run(struct store *store, char *const *names,
                                      struct job_search *search, struct error *error);
