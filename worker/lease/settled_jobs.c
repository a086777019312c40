#include "worker/lease/settled_jobs.h"

enum {
    MEMORY_BYTES = 2 << 20,       /* for a whole pool */
    MAX_KEPT_PAYLOAD = 256 << 10, /* of a larger job, only the verdict is kept */
};

static size_t weight_of(const struct job *job)
{
    return sizeof *job + job->reserved.size + job->rewritten.size + job->attempts.size +
           job->result.size;
}

void leases_forget(struct job *job)
{
    struct queue_leases *leases = job->leases;

    TAILQ_REMOVE(&leases->holder->settled, job, queued);
    TAILQ_REMOVE(&leases->settled, job, held);
    leases->holder->settled_bytes -= weight_of(job);
    job_free(job);
}

void leases_forget_settled(struct queue_leases *leases, int64_t before_ms)
{
    for (struct job *job, *next = TAILQ_FIRST(&leases->settled);
         (job = next) && job->confirmed_ms < before_ms; leases_forget(job))
        next = TAILQ_NEXT(job, held);
}

void leases_plan_audit(struct queue_leases *leases)
{
    if (!timer_is_running(leases->audit))
        timer_start(leases->audit, leases_renewal_interval_ms(leases));
}

static void remember(struct job *job)
{
    struct queue_leases *leases = job->leases;
    struct lease_owner *holder = leases->holder;

    if (job->reserved.size > MAX_KEPT_PAYLOAD) {
        buffer_free(&job->reserved);
        buffer_free(&job->rewritten);
    }
    if (TAILQ_EMPTY(&leases->settled))
        leases_plan_audit(leases);
    job->confirmed_ms = monotonic_ms();
    holder->settled_bytes += weight_of(job);
    TAILQ_INSERT_TAIL(&leases->settled, job, held);
    TAILQ_INSERT_TAIL(&holder->settled, job, queued);
    for (struct job *oldest, *next = TAILQ_FIRST(&holder->settled);
         holder->settled_bytes > MEMORY_BYTES && (oldest = next) != job; leases_forget(oldest))
        next = TAILQ_NEXT(oldest, queued);
}

static void on_far_lease_ended(void *owner, struct redis_result *result)
{
    leases_end_call(owner, result);
}

/* Nothing may overlap a recovery. A far lease that stays behind is dropped when it expires. */
static void end_far_lease(const struct job *job)
{
    struct queue_leases *leases = job->leases;

    if (!job->has_far_lease || leases->certainty != SURE)
        return;
    struct redis_request *request = far_lease_end_request(&leases->hold, false);
    far_lease_end_add_job(request, job->lease.serial);
    leases_send(leases, request, on_far_lease_ended, leases);
}

void leases_let_go(struct job *job, enum settle_result result)
{
    const struct lease_owner *holder = job->leases->holder;

    end_far_lease(job);
    holder->listener->on_settled(holder->owner, job, result);
    job->state = JOB_SETTLED;
    leases_release(job);
    if (result == SETTLED_NOTHING || job->reference)
        job_free(job);
    else
        remember(job);
}

void leases_finish(struct job *job, enum settle_result result)
{
    const struct lease_owner *holder = job->leases->holder;

    if (job->verdict.action == SETTLE_AMEND && result == SETTLED_AS_ASKED) {
        job_note_amended(job);
        job->state = JOB_RUNNING;
        holder->listener->on_amended(holder->owner, job);
        return;
    }
    if (job->delivery == DELIVERY_FIRST)
        job_stats_add(job->leases->stats, job, result);
    if (!job->outlives_verdict) {
        leases_let_go(job, result);
    } else if (result == SETTLED_NOTHING) {
        job->state = JOB_TAKEN_AWAY;
        holder->listener->on_taken_away(holder->owner, job);
    } else {
        job->state = JOB_SETTLED;
        job->delivery = DELIVERY_COUNTED;
        leases_plan_audit(job->leases);
        holder->listener->on_settled_early(holder->owner, job);
    }
}
