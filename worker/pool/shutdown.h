/* The end of a pool that runs nothing any more: it settles what it holds, or says what it cannot.
 */
#pragma once

#include "worker/fetch/fetcher.h"

struct departure;

/* Calls back once, with EX_TEMPFAIL if Redis stays away for a lease while jobs are unsettled. */
struct departure *departure_new(struct holder *holder, struct intake *intake,
                                store_callback *on_departed, void *owner);
void departure_free(struct departure *departure);

/* Call it after every change. */
void departure_advance(struct departure *departure);
