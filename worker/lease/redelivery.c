/*
 * A failover can lose a verdict that Redis had confirmed. So a custody keeps the jobs that it has
 * lately settled, and delivers a verdict again if it finds that the job is still reserved.
 */
#include "base/clock.h"
#include "core/store/lease/lost_writes.h"
#include "worker/job/job_flow.h"
#include "worker/lease/queue_leases_state.h"

enum {
    /* A primary that has been replaced may take writes until its clients learn of that. */
    MEMORY_MS = 60000,
    MEMORY_BYTES = 2 << 20,      /* for a whole pool */
    LARGEST_PAYLOAD = 256 << 10, /* of a larger job, only the verdict is kept */
};

static size_t weight_of(const struct job *job)
{
    return sizeof *job + job->reserved.size + job->rewritten.size + job->attempts.size +
           job->result.size;
}

static void forget(struct job *job)
{
    struct custody *custody = job->custody;

    TAILQ_REMOVE(&custody->holder->settled, job, batched);
    TAILQ_REMOVE(&custody->settled, job, held);
    custody->holder->settled_bytes -= weight_of(job);
    job_free(job);
}

void custody_forget_settled(struct custody *custody, int64_t before_ms)
{
    for (struct job *job, *next = TAILQ_FIRST(&custody->settled);
         (job = next) && job->confirmed_ms < before_ms; forget(job))
        next = TAILQ_NEXT(job, held);
}

void custody_leave(struct custody *custody)
{
    timer_stop(custody->audit);
}

void custody_plan_audit(struct custody *custody)
{
    if (!timer_is_running(custody->audit))
        timer_start(custody->audit, custody_renewal_interval_ms(custody));
}

void custody_remember(struct job *job)
{
    struct custody *custody = job->custody;
    struct holder *holder = custody->holder;

    if (job->reserved.size > LARGEST_PAYLOAD) {
        buffer_free(&job->reserved);
        buffer_free(&job->rewritten);
    }
    if (TAILQ_EMPTY(&custody->settled))
        custody_plan_audit(custody);
    job->confirmed_ms = monotonic_ms();
    holder->settled_bytes += weight_of(job);
    TAILQ_INSERT_TAIL(&custody->settled, job, held);
    TAILQ_INSERT_TAIL(&holder->settled, job, batched);
    for (struct job *oldest, *next = TAILQ_FIRST(&holder->settled);
         holder->settled_bytes > MEMORY_BYTES && (oldest = next) != job; forget(oldest))
        next = TAILQ_NEXT(oldest, batched);
}

static struct job *find_serial(const struct job_list *jobs, int64_t serial)
{
    struct job *job;

    TAILQ_FOREACH_REVERSE (job, jobs, job_list, held)
        if (job->lease.serial == serial)
            break;
    return job;
}

static void copy_verdict(struct job *job, const struct job *settled)
{
    job->ending = settled->ending;
    job->verdict = settled->verdict;
    job->cause = settled->cause ? span_copy(span_of(settled->cause)) : NULL;
    buffer_clear(&job->attempts);
    buffer_add(&job->attempts, buffer_span(&settled->attempts));
    buffer_add(&job->result, buffer_span(&settled->result));
}

bool custody_redeliver(struct custody *custody, redisReply *reserved)
{
    struct lease lease;
    if (!lease_find(reply_span(reserved), span_of(custody->holder->name), &lease))
        return false;

    struct job *job = find_serial(&custody->jobs, lease.serial);
    if (job && job->state == JOB_SETTLED &&
        span_equals(buffer_span(&job->reserved), reply_span(reserved))) {
        custody_settle_early(job);
        return true;
    }
    struct job *settled = job ? NULL : find_serial(&custody->settled, lease.serial);
    if (!settled)
        return false;

    job = custody_admit(custody, reply_take(reserved), monotonic_ms());
    if (job && !job_has_newest_lease(job)) {
        custody_drop(job);
    } else if (job) {
        copy_verdict(job, settled);
        forget(settled);
        job->delivery = DELIVERY_REPORTED;
        custody_settle(job);
    }
    return true;
}

static void on_audited(void *owner, struct redis_result *result)
{
    struct custody *custody = owner;

    if (!custody_end_call(custody, result))
        return;
    for (size_t i = 0; i < reply_count(result->reply); i++)
        custody_redeliver(custody, reply_at(result->reply, i));
    custody_forget_settled(custody, monotonic_ms() - MEMORY_MS);
}

static bool has_settled_jobs(const struct custody *custody)
{
    const struct job *job;

    TAILQ_FOREACH (job, &custody->jobs, held)
        if (job->state == JOB_SETTLED)
            return true;
    return !TAILQ_EMPTY(&custody->settled);
}

/*
 * A failover may break no call and lose no reservation, and then nothing else shows that it lost a
 * verdict. A lease that is being renewed has two intervals left at least. One that is not has
 * less than one and a half for longer than an interval, so an audit meets it before it ends.
 */
void custody_audit(void *owner)
{
    struct custody *custody = owner;

    if (!has_settled_jobs(custody))
        return;
    custody_plan_audit(custody);
    if (custody->certainty == SURE)
        custody_send(
            custody,
            rewind_find_neglected(&custody->hold, custody_renewal_interval_ms(custody) * 3 / 2),
            on_audited, custody);
}

/* Jobs with no id of their own may be alike to the byte, so a waiting one may be another job. */
static bool has_known_copy(const struct job *job)
{
    return job->reserved.data && job->state != JOB_TAKEN_AWAY && !job->rewritten.data &&
           payload_id(&job->payload).data;
}

/* Whether `later` was reserved from the payload that `job`'s verdict queued again. */
static bool is_next_attempt(const struct job *job, const struct job *later)
{
    if (later->lease.serial < job->lease.serial || !has_known_copy(later) ||
        !span_equals(later->id, job->id))
        return false;

    struct buffer queued = {0};
    struct buffer taken = {0};
    job_add_payload(job, &queued, job->verdict.uses_try);
    lease_add_original(&taken, buffer_span(&later->reserved), &later->lease);

    bool is_same = span_equals(buffer_span(&queued), buffer_span(&taken));
    buffer_free(&queued);
    buffer_free(&taken);
    return is_same;
}

/* The jobs that were settled after this one must have their `last_attempt` already. */
static const struct job *find_last_attempt(const struct job *job)
{
    const struct job *later;

    if (job->verdict.action != SETTLE_RETRY && job->verdict.action != SETTLE_RETURN)
        return job;
    for (later = TAILQ_NEXT(job, held); later; later = TAILQ_NEXT(later, held))
        if (is_next_attempt(job, later))
            return later->last_attempt;
    TAILQ_FOREACH (later, &job->custody->jobs, held)
        if (is_next_attempt(job, later))
            return later;
    return job;
}

/* An attempt that has been followed by others stands for the last, or those would run again. */
static void add_lost_job(struct redis_request *request, const struct job *job)
{
    const struct job *last = job->last_attempt;
    struct buffer original = {0};

    lease_add_original(&original, buffer_span(&job->reserved), &job->lease);
    rewind_add_job(request, last->lease.serial, buffer_span(&last->reserved),
                   buffer_span(&original), job_flow_is_step(job) ? job->id : NO_SPAN,
                   last == job ? NO_SPAN : buffer_span(&job->reserved));
    buffer_free(&original);
}

static void on_restored(void *owner, struct redis_result *result)
{
    struct custody *custody = owner;

    if (custody_end_call(custody, result) && custody->certainty == RECOVERING &&
        custody->calls_in_flight == 0)
        custody_renew_all(custody);
}

/* The newest go first: a job that was handed back and reserved again has only one waiting copy. */
static void restore_after(struct custody *custody, int64_t last_serial)
{
    const struct job_list *lists[] = {&custody->jobs, &custody->settled};
    struct redis_request *request = NULL;
    size_t count = 0;
    size_t bytes = 0;
    struct job *job;

    if (last_serial >= custody->hold.confirmed_serial)
        return;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        TAILQ_FOREACH_REVERSE (job, lists[i], job_list, held) {
            if (!has_known_copy(job))
                continue;
            job->last_attempt = lists[i] == &custody->settled ? find_last_attempt(job) : job;
            if (job->last_attempt->lease.serial <= last_serial)
                continue;
            request = request ? request : rewind_request(&custody->hold, custody->holder->lease_ms);
            add_lost_job(request, job);
            bytes += job->reserved.size;
            if (++count < BATCH_JOBS && bytes < BATCH_BYTES)
                continue;
            custody_send(custody, request, on_restored, custody);
            request = NULL;
            count = bytes = 0;
        }
    }
    if (request)
        custody_send(custody, request, on_restored, custody);
}

static void on_last_serial(void *owner, struct redis_result *result)
{
    struct custody *custody = owner;

    if (result->outcome == REDIS_ANSWERED)
        restore_after(custody, reply_integer(result->reply));
    on_restored(custody, result);
}

void custody_restore(struct custody *custody)
{
    if (TAILQ_EMPTY(&custody->jobs) && TAILQ_EMPTY(&custody->settled))
        custody_renew_all(custody);
    else
        custody_send(custody, rewind_request(&custody->hold, custody->holder->lease_ms),
                     on_last_serial, custody);
}
