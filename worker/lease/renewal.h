/* Renews leases. After a recovery it also hands back the jobs whose reserve reply was lost. */
#pragma once

#include "worker/lease/held_jobs.h"

/* Renews every lease without waiting for its time, and so learns of jobs that were taken away. */
void leases_renew_now(struct queue_leases *leases);

/* Renews the leases that are due and whose serials are above this one. */
void leases_renew_after(struct queue_leases *leases, int64_t serial);

/* These are the callbacks of the timers `renewal` and `suspension`. */
void leases_renew(void *owner);
void leases_log_suspension(void *owner);
