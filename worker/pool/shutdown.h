/* Ends a pool whose jobs are over. It waits for them to be settled, or lists those that are not. */
#pragma once

#include "worker/lease/queue_leases.h"

struct pool_shutdown;

/* `error` is NULL if every job was settled. */
typedef void shutdown_callback(void *owner, const struct error *error);

/* Calls back once, with EX_TEMPFAIL if Redis stays away for a lease while jobs are unsettled. */
struct pool_shutdown *shutdown_new(struct lease_owner *holder, shutdown_callback *on_shut_down,
                                   void *owner);
void shutdown_free(struct pool_shutdown *shutdown);

/* Call it after every change. */
void shutdown_advance(struct pool_shutdown *shutdown);
