#include "worker/lease/queue_leases_state.h"

#include <stdlib.h>

struct custody *custody_new(struct holder *holder, const char *queue)
{
    struct custody *custody = allocate(1, sizeof *custody);

    custody->holder = holder;
    hold_init(&custody->hold, holder->store, queue, holder->name);
    custody->tally = tally_new(holder->base, custody->hold.queue);
    TAILQ_INIT(&custody->jobs);
    TAILQ_INIT(&custody->judged);
    TAILQ_INIT(&custody->settled);
    custody->audit = timer_new(holder->base, custody_audit, custody);
    custody->recovery = timer_new(holder->base, custody_recover, custody);
    custody->renewal = timer_new(holder->base, custody_renew, custody);
    custody->suspension = timer_new(holder->base, custody_log_suspension, custody);
    return custody;
}

void custody_free(struct custody *custody)
{
    if (!custody)
        return;
    for (struct job *job, *next = TAILQ_FIRST(&custody->jobs); (job = next);) {
        next = TAILQ_NEXT(job, held);
        custody_drop(job);
    }
    custody_free_batches(custody);
    custody_forget_settled(custody, NEVER);
    late_successes_free(custody->late);
    timer_free(custody->audit);
    tally_free(custody->tally);
    hold_free(&custody->hold);
    timer_free(custody->recovery);
    timer_free(custody->renewal);
    timer_free(custody->suspension);
    free(custody);
}

const struct hold *custody_hold(const struct custody *custody)
{
    return &custody->hold;
}

struct tally *custody_tally(const struct custody *custody)
{
    return custody->tally;
}

const struct job_list *custody_jobs(const struct custody *custody)
{
    return &custody->jobs;
}

static bool is_running(const struct job *job)
{
    return job->started_ms &&
           (job->state == JOB_RUNNING || job->state == JOB_TAKEN_AWAY || job->outlives_verdict);
}

void custody_describe_jobs(const struct custody *custody, struct worker_status *worker_status,
                           int64_t now_ms)
{
    const struct job *job;

    TAILQ_FOREACH (job, &custody->jobs, held) {
        if (worker_status->job_count == WORKER_STATUS_MAX_JOBS)
            return;
        if (is_running(job))
            worker_status->jobs[worker_status->job_count++] = (struct worker_status_job){
                .id = job->id,
                .queue = span_of(job->queue),
                .name = job->name,
                .attempt = job->attempt,
                .age_ms = now_ms - job->started_ms,
                .percent = job->progress_note ? (int64_t)job->progress_percent : -1,
                .note = span_of(job->progress_note),
            };
    }
}

bool custody_is_sure(const struct custody *custody)
{
    /* It would otherwise start the retry of a job that it is about to declare done. */
    return custody->certainty == SURE && custody->overdue_count == 0 &&
           !late_successes_are_sought(custody->late);
}

bool custody_is_clear(const struct custody *custody)
{
    return TAILQ_EMPTY(&custody->jobs) && !custody->may_have_orphans &&
           (custody->calls_in_flight == 0 || custody->certainty >= RECOVERING);
}

void custody_begin_call(struct custody *custody)
{
    custody->calls_in_flight++;
}

bool custody_end_call(struct custody *custody, const struct redis_result *result)
{
    struct holder *holder = custody->holder;
    bool is_answered = result->outcome == REDIS_ANSWERED;

    /* Our serial expires in Redis after an idle day, and with no job in hand that is no loss. */
    bool is_harmless = result->outcome == REDIS_REFUSED && TAILQ_EMPTY(&custody->jobs) &&
                       strstr(result->problem, "REWOUND ");

    /* That a queue on a sound shard is answered does not end another's outage. */
    if (!is_harmless && (!is_answered || custody->certainty != SURE))
        outage_note(&holder->outage, result);
    custody->calls_in_flight--;
    if (!is_answered) {
        custody->may_have_orphans |= result->outcome != REDIS_UNSENT;
        custody->certainty = IN_DOUBT;
    }
    if (custody->certainty == IN_DOUBT && custody->calls_in_flight == 0)
        timer_start(custody->recovery, is_harmless ? 0 : OUTAGE_RETRY_MS);
    holder->listener->on_change(holder->owner);
    return is_answered;
}

void custody_send(struct custody *custody, struct redis_request *request, redis_callback *callback,
                  void *owner)
{
    custody_begin_call(custody);
    redis_send(custody->holder->store->redis, request, callback, owner);
}

struct job *custody_admit(struct custody *custody, struct buffer reserved, int64_t sent_ms)
{
    struct holder *holder = custody->holder;
    struct job *job = job_new(reserved, custody->hold.queue->name, span_of(holder->name));
    if (!job)
        return NULL;

    struct job *earlier = TAILQ_LAST(&custody->jobs, job_list);
    while (earlier && earlier->lease.serial > job->lease.serial)
        earlier = TAILQ_PREV(earlier, job_list, held);
    if (earlier)
        TAILQ_INSERT_AFTER(&custody->jobs, earlier, job, held);
    else
        TAILQ_INSERT_HEAD(&custody->jobs, job, held);

    job->custody = custody;
    job->renewed_ms = job->confirmed_ms = sent_ms;
    job->is_unique =
        job->payload.flow.data && flow_parse(job->payload.flow).members[FLOW_UNIQUE].data;
    holder->job_count++;
    if (job->lease.serial > custody->hold.confirmed_serial)
        custody->hold.confirmed_serial = job->lease.serial;
    if (!timer_is_running(custody->renewal))
        timer_start_at(custody->renewal, sent_ms + custody_renewal_interval_ms(custody));
    return job;
}

static bool holds_reference(const struct custody *custody, struct span reference)
{
    const struct job *job;

    TAILQ_FOREACH (job, &custody->jobs, held)
        if (job->reference && span_equals(span_of(job->reference), reference))
            return true;
    return false;
}

struct job *custody_admit_outline(struct custody *custody, const struct reserve_report *report)
{
    struct buffer reserved = {0};

    /* The job stays expired until it is settled, so every call in flight may bring its outline. */
    if (holds_reference(custody, report->reference))
        return NULL;

    /* No reservation has the serial 0, so nothing renews, restores or redelivers this one. */
    buffer_printf(&reserved, "{\"lease\":\"%s:0?\",%.*s", custody->holder->name,
                  SPAN_ARGS(span_after(report->outline, 1)));

    struct job *job = custody_admit(custody, reserved, monotonic_ms());
    if (job)
        job->reference = span_copy(report->reference);
    return job;
}

void custody_note_limit(struct custody *custody, bool limits_concurrency)
{
    struct job *job;

    if (custody->limits_concurrency == limits_concurrency)
        return;
    custody->limits_concurrency = limits_concurrency;
    TAILQ_FOREACH (job, &custody->jobs, held)
        custody_announce_allowance(job);
}

int64_t custody_allowed_until_ms(const struct job *job)
{
    const struct custody *custody = job->custody;

    if (job->state == JOB_SETTLED || !(job->is_unique || custody->limits_concurrency))
        return NEVER;
    return job->confirmed_ms + lease_safe_ms(custody->holder->lease_ms);
}

void custody_announce_allowance(struct job *job)
{
    const struct holder *holder = job->custody->holder;

    if (is_running(job))
        holder->listener->on_allowance(holder->owner, job);
}

void custody_release(struct job *job)
{
    struct custody *custody = job->custody;

    TAILQ_REMOVE(&custody->jobs, job, held);
    custody->holder->job_count--;
}

void custody_drop(struct job *job)
{
    custody_release(job);
    job_free(job);
}
