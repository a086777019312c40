/*
 * Waits for a job, chain or batch on behalf of a person or a script: results go to stdout, and
 * failures and progress to stderr. It polls, so that it needs nothing that a proxy refuses.
 */
#pragma once

#include "core/config/options.h"
#include "core/store/store.h"

/* Fill in the first three and zero the rest. */
struct flow_wait {
    const struct store_queue *queue;
    const char *id;
    bool shows_progress;

    int64_t last_printed; /* the number of the batch's last result that is printed */
    int64_t started_ms;   /* monotonic, like the next five */
    int64_t polled_ms;
    int64_t next_poll_ms;
    int64_t next_search_ms; /* for jobs that may have left with no result */
    int64_t shown_ms;
    int64_t answered_ms;
    int64_t quiet_ms; /* how long Redis has answered, since it last failed, with no change */
    int64_t version;
    int64_t ended_at_start; /* of the batch's jobs */
    int64_t pending;        /* likewise, at the last poll */
    bool is_in_outage;
    bool has_reported_stall; /* its jobs do not start */
};

/* Fills an int64_t of milliseconds. */
extern const struct option_table flow_wait_options;

/* How long to pause between two polls, after waiting for this long. */
int64_t flow_wait_pause_ms(int64_t waited_ms);

/* Prints what is new of a batch that is still being sent, if a poll is due. */
void flow_wait_poll(struct flow_wait *wait);

/* Takes the progress bar off the terminal. */
void flow_wait_hide_progress(struct flow_wait *wait);

/*
 * Returns 0 if it ends as done. Fails with EX_CHECK_FAILED if it ends otherwise or is unknown, and
 * with EX_TEMPFAIL if its outcome is lost, it is abandoned, or `timeout_ms` (0 for none) passes.
 * Keeps waiting through outages.
 */
int flow_wait_until_end(struct flow_wait *wait, int64_t timeout_ms, struct error *error);
