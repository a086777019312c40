#include "worker/lease/recovery.h"

#include "worker/job/job_flow.h"
#include "worker/lease/renewal.h"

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

/* A job that had later attempts is restored as the last of them, so that none runs again. */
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
        leases_renew_after(leases, 0);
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

void leases_recover(void *owner)
{
    struct queue_leases *leases = owner;

    leases->certainty = RECOVERING;
    leases->fence = (leases->holder->last_call + 1) * SERIALS_PER_CALL - 1;
    if (TAILQ_EMPTY(&leases->jobs) && TAILQ_EMPTY(&leases->settled))
        leases_renew_after(leases, 0);
    else
        leases_send(leases, restore_request(&leases->hold, leases->holder->lease_ms),
                    on_last_serial, leases);
}
