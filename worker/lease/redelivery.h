/* Delivers a verdict again if a failover has lost it, so that the job is still reserved. */
#pragma once

#include "worker/lease/held_jobs.h"

/* If the job with these reserved bytes has been settled, settles it again and returns true. */
bool leases_redeliver(struct queue_leases *leases, redisReply *reserved);

/* The callback of the timer `audit`. It searches Redis for such jobs. */
void leases_audit(void *owner);
