#include "worker/lease/held_jobs.h"

static bool is_running(const struct job *job)
{
    return job->started_ms &&
           (job->state == JOB_RUNNING || job->state == JOB_TAKEN_AWAY || job->outlives_verdict);
}

void leases_describe_jobs(const struct queue_leases *leases, struct worker_status *worker_status,
                          int64_t now_ms)
{
    const struct job *job;

    TAILQ_FOREACH (job, &leases->jobs, held) {
        if (is_running(job))
            worker_status_add_job(
                worker_status,
                (struct worker_status_job){
                    .id = job->id,
                    .queue = span_of(job->queue),
                    .name = job->name,
                    .attempt = job->attempt,
                    .age_ms = now_ms - job->started_ms,
                    .percent = job->progress_note ? (int64_t)job->progress_percent : -1,
                    .note = span_of(job->progress_note),
                });
    }
}

void leases_begin_call(struct queue_leases *leases)
{
    leases->calls_in_flight++;
}

bool leases_end_call(struct queue_leases *leases, const struct redis_result *result)
{
    struct lease_owner *holder = leases->holder;
    bool is_answered = result->outcome == REDIS_ANSWERED;

    /* Our serial expires in Redis after an idle day, and with no job in hand that is no loss. */
    bool is_harmless = result->outcome == REDIS_REFUSED && TAILQ_EMPTY(&leases->jobs) &&
                       strstr(result->problem, "REWOUND ");

    /* That a queue on a sound shard is answered does not end another's outage. */
    if (!is_harmless && (!is_answered || leases->certainty != SURE))
        outage_note(&holder->outage, result);
    leases->calls_in_flight--;
    if (!is_answered) {
        leases->may_have_orphans |= result->outcome != REDIS_UNSENT;
        leases->certainty = IN_DOUBT;
    }
    if (leases->certainty == IN_DOUBT && leases->calls_in_flight == 0)
        timer_start(leases->recovery, is_harmless ? 0 : OUTAGE_RETRY_MS);
    holder->listener->on_change(holder->owner);
    return is_answered;
}

void leases_send(struct queue_leases *leases, struct redis_request *request,
                 redis_callback *callback, void *owner)
{
    leases_begin_call(leases);
    redis_send(leases->holder->store->redis, request, callback, owner);
}

struct job *leases_admit(struct queue_leases *leases, struct buffer reserved, int64_t sent_ms)
{
    struct lease_owner *holder = leases->holder;
    struct job *job = job_new(reserved, leases->hold.queue->name, span_of(holder->name));
    if (!job)
        return NULL;

    struct job *earlier = TAILQ_LAST(&leases->jobs, job_list);
    while (earlier && earlier->lease.serial > job->lease.serial)
        earlier = TAILQ_PREV(earlier, job_list, held);
    if (earlier)
        TAILQ_INSERT_AFTER(&leases->jobs, earlier, job, held);
    else
        TAILQ_INSERT_HEAD(&leases->jobs, job, held);

    job->leases = leases;
    job->renewed_ms = job->confirmed_ms = sent_ms;
    job->has_far_lease = job->reserved.size >= BULKY_JOB_BYTES;
    job->is_unique =
        job->payload.flow.data && flow_parse(job->payload.flow).members[FLOW_UNIQUE].data;
    holder->job_count++;
    if (job->lease.serial > leases->hold.confirmed_serial)
        leases->hold.confirmed_serial = job->lease.serial;
    if (!timer_is_running(leases->renewal))
        timer_start_at(leases->renewal, sent_ms + leases_renewal_interval_ms(leases));
    return job;
}

static bool holds_reference(const struct queue_leases *leases, struct span reference)
{
    const struct job *job;

    TAILQ_FOREACH (job, &leases->jobs, held)
        if (job->reference && span_equals(span_of(job->reference), reference))
            return true;
    return false;
}

struct job *leases_admit_outline(struct queue_leases *leases, const struct reserve_report *report)
{
    struct buffer reserved = {0};

    /* The job stays expired until it is settled, so every call in flight may bring its outline. */
    if (holds_reference(leases, report->reference))
        return NULL;

    /* No reservation has the serial 0, so nothing renews, restores or redelivers this one. */
    buffer_printf(&reserved, "{\"lease\":\"%s:0?\",%.*s", leases->holder->name,
                  SPAN_ARGS(span_after(report->outline, 1)));

    struct job *job = leases_admit(leases, reserved, monotonic_ms());
    if (job)
        job->reference = span_copy(report->reference);
    return job;
}

void leases_note_limit(struct queue_leases *leases, bool limits_concurrency)
{
    struct job *job;

    if (leases->limits_concurrency == limits_concurrency)
        return;
    leases->limits_concurrency = limits_concurrency;
    TAILQ_FOREACH (job, &leases->jobs, held)
        leases_announce_allowance(job);
}

int64_t leases_allowed_until_ms(const struct job *job)
{
    const struct queue_leases *leases = job->leases;

    if (job->state == JOB_SETTLED ||
        !(job->is_unique || job->holds_locks || leases->limits_concurrency))
        return NEVER;
    return job->confirmed_ms + lease_safe_ms(leases->holder->lease_ms);
}

void leases_announce_allowance(struct job *job)
{
    const struct lease_owner *holder = job->leases->holder;

    if (is_running(job))
        holder->listener->on_allowance(holder->owner, job);
}

void leases_release(struct job *job)
{
    struct queue_leases *leases = job->leases;

    TAILQ_REMOVE(&leases->jobs, job, held);
    leases->holder->job_count--;
}

struct job *leases_admit_found(struct queue_leases *leases, redisReply *reserved)
{
    struct job *job = leases_admit(leases, reply_take(reserved), monotonic_ms());

    if (!job || job_has_newest_lease(job))
        return job;
    leases_release(job);
    job_free(job);
    return NULL;
}

struct job *job_list_find(const struct job_list *jobs, int64_t serial)
{
    struct job *job;

    TAILQ_FOREACH_REVERSE (job, jobs, job_list, held)
        if (job->lease.serial == serial)
            break;
    return job;
}
