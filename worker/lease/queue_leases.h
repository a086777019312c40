/*
 * The jobs that a worker holds from one queue. It renews their leases and delivers their verdicts.
 * After any failed call it is in doubt, and recovers before it goes on: it renews or restores what
 * it holds, has Redis refuse its older reserve calls, and hands back any other job in its name.
 */
#pragma once

#include "worker/lease/late_success.h"
#include "worker/lease/renewal.h"
#include "worker/lease/settlement.h"

struct queue_leases *leases_new(struct lease_owner *holder, const char *queue);

/* Frees its jobs too. Only once the store is freed, or nothing is in flight. */
void leases_free(struct queue_leases *leases);

/* Whether it knows what it holds, and so may reserve. */
bool leases_is_sure(const struct queue_leases *leases);

/* Whether it has nothing in hand or in flight, and no reserve call may have left it anything. */
bool leases_is_clear(const struct queue_leases *leases);
