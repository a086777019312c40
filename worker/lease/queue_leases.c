#include "worker/lease/queue_leases.h"

#include "worker/lease/erasure.h"
#include "worker/lease/recovery.h"
#include "worker/lease/redelivery.h"
#include "worker/lease/settled_jobs.h"

#include <stdlib.h>

struct queue_leases *leases_new(struct lease_owner *holder, const char *queue)
{
    struct queue_leases *leases = allocate(1, sizeof *leases);

    leases->holder = holder;
    STAILQ_INSERT_TAIL(&holder->queues, leases, entry);
    lease_queue_init(&leases->hold, holder->store, queue, holder->name);
    leases->stats = job_stats_new(holder->base, leases->hold.queue);
    TAILQ_INIT(&leases->jobs);
    TAILQ_INIT(&leases->judged);
    TAILQ_INIT(&leases->settled);
    leases->audit = timer_new(holder->base, leases_audit, leases);
    leases->recovery = timer_new(holder->base, leases_recover, leases);
    leases->renewal = timer_new(holder->base, leases_renew, leases);
    leases->suspension = timer_new(holder->base, leases_log_suspension, leases);
    return leases;
}

void leases_free(struct queue_leases *leases)
{
    for (struct job *job, *next = TAILQ_FIRST(&leases->jobs); (job = next);) {
        next = TAILQ_NEXT(job, held);
        leases_release(job);
        job_free(job);
    }
    settlement_free_calls(leases);
    erasures_free(leases);
    leases_forget_settled(leases, NEVER);
    late_successes_free(leases->late);
    timer_free(leases->audit);
    job_stats_free(leases->stats);
    lease_queue_free(&leases->hold);
    timer_free(leases->recovery);
    timer_free(leases->renewal);
    timer_free(leases->suspension);
    free(leases);
}

bool leases_is_sure(const struct queue_leases *leases)
{
    /* It would otherwise start the retry of a job that it is about to declare done. */
    return leases->certainty == SURE && leases->overdue_count == 0 &&
           !late_successes_are_sought(leases->late);
}

bool leases_is_clear(const struct queue_leases *leases)
{
    return TAILQ_EMPTY(&leases->jobs) && !leases->may_have_orphans &&
           (leases->calls_in_flight == 0 || leases->certainty >= RECOVERING);
}
