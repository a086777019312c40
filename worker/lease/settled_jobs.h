/* Finishes settled jobs, and remembers them for a while, as a failover can lose their verdicts. */
#pragma once

#include "worker/lease/held_jobs.h"

/* Takes in what Redis made of the job's verdict. */
void leases_finish(struct job *job, enum settle_result result);

/* Tells the listener that the job is over, and then remembers or frees it. */
void leases_let_go(struct job *job, enum settle_result result);

void leases_forget(struct job *job);
void leases_forget_settled(struct queue_leases *leases, int64_t before_ms);
void leases_plan_audit(struct queue_leases *leases);
