#include "worker/lease/redelivery.h"

#include "worker/lease/settled_jobs.h"
#include "worker/lease/settlement.h"

enum {
    /* A primary that has been replaced may take writes until its clients learn of that. */
    MEMORY_MS = 60000,
};

static void copy_verdict(struct job *job, const struct job *settled)
{
    job->ending = settled->ending;
    job->verdict = settled->verdict;
    job->cause = settled->cause ? span_copy(span_of(settled->cause)) : NULL;
    buffer_clear(&job->attempts);
    buffer_add(&job->attempts, buffer_span(&settled->attempts));
    buffer_add(&job->result, buffer_span(&settled->result));
}

bool leases_redeliver(struct queue_leases *leases, redisReply *reserved)
{
    struct lease lease;
    if (!lease_find(reply_span(reserved), span_of(leases->holder->name), &lease))
        return false;

    struct job *job = job_list_find(&leases->jobs, lease.serial);
    if (job && job->state == JOB_SETTLED &&
        span_equals(buffer_span(&job->reserved), reply_span(reserved))) {
        leases_settle_early(job);
        return true;
    }
    struct job *settled = job ? NULL : job_list_find(&leases->settled, lease.serial);
    if (!settled)
        return false;

    job = leases_admit_found(leases, reserved);
    if (job) {
        copy_verdict(job, settled);
        leases_forget(settled);
        job->delivery = DELIVERY_REPORTED;
        leases_settle(job);
    }
    return true;
}

static void on_audited(void *owner, struct redis_result *result)
{
    struct queue_leases *leases = owner;

    if (!leases_end_call(leases, result))
        return;
    for (size_t i = 0; i < reply_count(result->reply); i++)
        leases_redeliver(leases, reply_at(result->reply, i));
    leases_forget_settled(leases, monotonic_ms() - MEMORY_MS);
}

static bool has_settled_jobs(const struct queue_leases *leases)
{
    const struct job *job;

    TAILQ_FOREACH (job, &leases->jobs, held)
        if (job->state == JOB_SETTLED)
            return true;
    return !TAILQ_EMPTY(&leases->settled);
}

/*
 * A failover may break no call and lose no reservation, and then nothing else shows that it lost a
 * verdict. A lease that is being renewed has two intervals left at least. One that is not has
 * less than one and a half for longer than an interval, so an audit meets it before it ends.
 */
void leases_audit(void *owner)
{
    struct queue_leases *leases = owner;

    if (!has_settled_jobs(leases))
        return;
    leases_plan_audit(leases);
    if (leases->certainty == SURE)
        leases_send(
            leases,
            unrenewed_search_request(&leases->hold, leases_renewal_interval_ms(leases) * 3 / 2),
            on_audited, leases);
}
