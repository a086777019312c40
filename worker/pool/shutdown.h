/* The end of a pool that runs nothing any more: it settles what it holds, or says what it cannot.
 */
#pragma once

#include "worker/fetch/fetcher.h"

struct pool_shutdown;

/* Calls back once, with EX_TEMPFAIL if Redis stays away for a lease while jobs are unsettled. */
struct pool_shutdown *shutdown_new(struct lease_owner *holder, struct fetcher *fetcher,
                                   store_callback *on_shut_down, void *owner);
void shutdown_free(struct pool_shutdown *shutdown);

/* Call it after every change. */
void shutdown_advance(struct pool_shutdown *shutdown);
