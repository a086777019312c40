/* Delivers the verdicts on jobs to Redis, many in one request. */
#pragma once

#include "worker/lease/held_jobs.h"

/* Settles a job that has not started: it goes to the front of its queue, with no try used. */
void leases_hand_back(struct job *job, const char *why);

/* The next leases_flush sends the job's verdict. The caller gives up the job. */
void leases_settle(struct job *job);
void leases_flush(struct queue_leases *leases);

/* Delivers the final verdict of a job that runs on. At its end, call leases_settle as usual. */
void leases_settle_early(struct job *job);

/* Frees the calls whose reply will never be read. */
void settlement_free_calls(struct queue_leases *leases);
