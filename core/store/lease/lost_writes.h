/* What a worker does about writes that Redis confirmed and then lost, as in a failover. */
#pragma once

#include "core/store/lease/lease_ops.h"

/*
 * Reserves again the jobs added, where Redis has forgotten that they were. It must go ahead of a
 * renewal with a fence. The reply is the highest serial that Redis knows of.
 */
struct redis_request *restore_request(const struct lease_queue *leases, int64_t lease_ms);

/*
 * `step_id` is absent unless the job follows another in a chain. `superseded` is absent, or the
 * reservation of an earlier attempt, which `reserved` replaces; `original` is then that attempt's.
 */
void restore_add_job(struct redis_request *request, int64_t serial, struct span reserved,
                     struct span original, struct span step_id, struct span superseded);

/* The reply lists reserved payloads that name the owner and whose lease ends within that time. */
struct redis_request *unrenewed_search_request(const struct lease_queue *leases, int64_t within_ms);
