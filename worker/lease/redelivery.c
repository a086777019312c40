/*
 * A failover can lose a verdict that Redis had confirmed. So a worker keeps the jobs that it has
 * lately settled, and delivers a verdict again if it finds that the job is still reserved.
 */
#include "base/clock.h"
#include "core/store/lease/lost_writes.h"
#include "worker/job/job_flow.h"
#include "worker/lease/queue_leases_state.h"

enum {
    /* A primary that has been replaced may take writes until its clients learn of that. */
    MEMORY_MS = 60000,
    MEMORY_BYTES = 2 << 20,       /* for a whole pool */
    MAX_KEPT_PAYLOAD = 256 << 10, /* of a larger job, only the verdict is kept */
};

static size_t weight_of(const struct job *job)
{
    return sizeof *job + job->reserved.size + job->rewritten.size + job->attempts.size +
           job->result.size;
}

static void forget(struct job *job)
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
         (job = next) && job->confirmed_ms < before_ms; forget(job))
        next = TAILQ_NEXT(job, held);
}

void leases_leave(struct queue_leases *leases)
{
    timer_stop(leases->audit);
}

void leases_plan_audit(struct queue_leases *leases)
{
    if (!timer_is_running(leases->audit))
        timer_start(leases->audit, leases_renewal_interval_ms(leases));
}

void leases_remember(struct job *job)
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
         holder->settled_bytes > MEMORY_BYTES && (oldest = next) != job; forget(oldest))
        next = TAILQ_NEXT(oldest, queued);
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

bool leases_redeliver(struct queue_leases *leases, redisReply *reserved)
{
    struct lease lease;
    if (!lease_find(reply_span(reserved), span_of(leases->holder->name), &lease))
        return false;

    struct job *job = find_serial(&leases->jobs, lease.serial);
    if (job && job->state == JOB_SETTLED &&
        span_equals(buffer_span(&job->reserved), reply_span(reserved))) {
        leases_settle_early(job);
        return true;
    }
    struct job *settled = job ? NULL : find_serial(&leases->settled, lease.serial);
    if (!settled)
        return false;

    job = leases_admit(leases, reply_take(reserved), monotonic_ms());
    if (job && !job_has_newest_lease(job)) {
        leases_drop(job);
    } else if (job) {
        copy_verdict(job, settled);
        forget(settled);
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
    TAILQ_FOREACH (later, &job->leases->jobs, held)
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
    restore_add_job(request, last->lease.serial, buffer_span(&last->reserved),
                    buffer_span(&original), job_flow_is_step(job) ? job->id : NO_SPAN,
                    last == job ? NO_SPAN : buffer_span(&job->reserved));
    buffer_free(&original);
}

static void on_restored(void *owner, struct redis_result *result)
{
    struct queue_leases *leases = owner;

    if (leases_end_call(leases, result) && leases->certainty == RECOVERING &&
        leases->calls_in_flight == 0)
        leases_renew_all(leases);
}

/* The newest go first: a job that was handed back and reserved again has only one waiting copy. */
static void restore_after(struct queue_leases *leases, int64_t last_serial)
{
    const struct job_list *lists[] = {&leases->jobs, &leases->settled};
    struct redis_request *request = NULL;
    size_t count = 0;
    size_t bytes = 0;
    struct job *job;

    if (last_serial >= leases->hold.confirmed_serial)
        return;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        TAILQ_FOREACH_REVERSE (job, lists[i], job_list, held) {
            if (!has_known_copy(job))
                continue;
            job->last_attempt = lists[i] == &leases->settled ? find_last_attempt(job) : job;
            if (job->last_attempt->lease.serial <= last_serial)
                continue;
            request = request ? request : restore_request(&leases->hold, leases->holder->lease_ms);
            add_lost_job(request, job);
            bytes += job->reserved.size;
            if (++count < MAX_REQUEST_JOBS && bytes < MAX_REQUEST_BYTES)
                continue;
            leases_send(leases, request, on_restored, leases);
            request = NULL;
            count = bytes = 0;
        }
    }
    if (request)
        leases_send(leases, request, on_restored, leases);
}

static void on_last_serial(void *owner, struct redis_result *result)
{
    struct queue_leases *leases = owner;

    if (result->outcome == REDIS_ANSWERED)
        restore_after(leases, reply_integer(result->reply));
    on_restored(leases, result);
}

void leases_restore(struct queue_leases *leases)
{
    if (TAILQ_EMPTY(&leases->jobs) && TAILQ_EMPTY(&leases->settled))
        leases_renew_all(leases);
    else
        leases_send(leases, restore_request(&leases->hold, leases->holder->lease_ms),
                    on_last_serial, leases);
}
