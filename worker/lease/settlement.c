#include "worker/lease/settlement.h"

#include "core/daemon/log.h"
#include "proto/record.h"
#include "worker/job/job_flow.h"
#include "worker/lease/erasure.h"
#include "worker/lease/late_success.h"
#include "worker/lease/settled_jobs.h"

#include <stdlib.h>

/* From the cheapest to the one that can do everything. */
enum call_kind {
    CALL_ACKNOWLEDGE_BY_LEASE,
    CALL_ACKNOWLEDGE,
    CALL_COMPLETE,
    CALL_SETTLE,
    CALL_KIND_COUNT,
};

struct settle_call {
    struct queue_leases *leases;
    struct job_list jobs;
    size_t count;
    size_t repeated_count;
    size_t overdue_count;
    size_t bytes;
    enum call_kind kind;
    LIST_ENTRY(settle_call) entry;
};

static bool is_return(const struct job *job)
{
    return job->verdict.action == SETTLE_RETURN;
}

/* Jobs that are handed back leave in the order in which they were reserved. */
static void await_delivery(struct job *job)
{
    struct job *later = is_return(job) ? TAILQ_FIRST(&job->leases->judged) : NULL;

    while (later && !(is_return(later) && later->lease.serial > job->lease.serial))
        later = TAILQ_NEXT(later, queued);
    job->state = JOB_JUDGED;
    if (later)
        TAILQ_INSERT_BEFORE(later, job, queued);
    else
        TAILQ_INSERT_TAIL(&job->leases->judged, job, queued);
}

void leases_settle(struct job *job)
{
    bool has_succeeded = job->verdict.action == SETTLE_DONE && !job->outlives_verdict;

    job->outlives_verdict = false;
    if (job->state == JOB_RUNNING)
        await_delivery(job);
    else if (job->state == JOB_TAKEN_AWAY && has_succeeded)
        leases_settle_late(job, SETTLED_NOTHING);
    else if (job->state == JOB_TAKEN_AWAY)
        leases_let_go(job, SETTLED_NOTHING);
    else if (job->state == JOB_SETTLED)
        leases_let_go(job, SETTLED_AS_ASKED);
}

void leases_settle_early(struct job *job)
{
    job->outlives_verdict = true;
    await_delivery(job);
}

void leases_hand_back(struct job *job, const char *why)
{
    job_conclude(job, NULL, &(struct outcome){ENDING_UNSTARTED, .text = span_of(why)});
    leases_settle(job);
}

/* Whether its lease may have ended, so that someone may have reclaimed it. */
static bool is_overdue(const struct job *job, int64_t now_ms)
{
    return now_ms - job->confirmed_ms >= lease_safe_ms(job->leases->holder->lease_ms);
}

/* `may_be_gone` is for a job of which Redis did not say whether it was still reserved. */
static void take_result(struct job *job, enum settle_result result, bool may_be_gone)
{
    bool is_missed = result == SETTLED_NOTHING || may_be_gone;

    /* If it is gone on a second delivery, the first one had arrived, or else it was reclaimed. */
    if (is_missed && (job->resend == RESEND_IN_DOUBT || job->delivery != DELIVERY_FIRST)) {
        result = SETTLED_AS_ASKED;
        is_missed = is_overdue(job, monotonic_ms());
    }
    if (is_missed && job->verdict.action == SETTLE_DONE)
        leases_settle_late(job, result);
    else
        leases_finish(job, result);
}

static void keep_for_later(struct job *job, const struct redis_result *result)
{
    if (job->verdict.action == SETTLE_AMEND) {
        /* Redis has one form of it or the other. Recovery finds it and hands it back. */
        job->leases->may_have_orphans = true;
        leases_finish(job, SETTLED_NOTHING);
        return;
    }
    if (job->resend != RESEND_IN_DOUBT)
        job->resend = result->outcome == REDIS_UNSENT ? RESEND_UNSENT : RESEND_IN_DOUBT;
    await_delivery(job);
}

/* An acknowledgement tells how many were still ours, but not which. */
static enum settle_result acknowledged(const struct settle_call *call, int64_t removed)
{
    if (removed == 0)
        return SETTLED_NOTHING;
    if ((size_t)removed < call->count && TAILQ_FIRST(&call->jobs)->resend != RESEND_IN_DOUBT)
        log_warning("%zu of the next %zu jobs done on %s had been reclaimed or removed meanwhile",
                    call->count - (size_t)removed, call->count, call->leases->hold.queue->name);
    return SETTLED_AS_ASKED;
}

static void take_result_by_lease(struct job *job, bool is_removed)
{
    job->has_far_lease = false;
    if (is_removed)
        leases_finish(job, SETTLED_AS_ASKED);
    else
        await_delivery(job);
}

static void on_reply(void *owner, struct redis_result *result)
{
    struct settle_call *call = owner;
    bool is_answered = leases_end_call(call->leases, result);
    enum settle_result common = is_answered && call->kind == CALL_ACKNOWLEDGE
                                    ? acknowledged(call, reply_integer(result->reply))
                                    : SETTLED_NOTHING;
    bool keeps_no_result = is_answered && call->kind == CALL_COMPLETE &&
                           reply_integer(reply_at(result->reply, call->count)) == 0;
    size_t index = 0;

    for (struct job *job, *next = TAILQ_FIRST(&call->jobs); (job = next); index++) {
        next = TAILQ_NEXT(job, queued);
        job->keeps_no_result = keeps_no_result;
        if (!is_answered)
            keep_for_later(job, result);
        else if (call->kind == CALL_ACKNOWLEDGE_BY_LEASE)
            take_result_by_lease(job, reply_integer(reply_at(result->reply, index)));
        else if (call->kind == CALL_ACKNOWLEDGE)
            take_result(job, common, (size_t)reply_integer(result->reply) < call->count);
        else
            take_result(job, (enum settle_result)reply_integer(reply_at(result->reply, index)),
                        false);
    }
    call->leases->holder->stuck_count -= call->repeated_count;
    call->leases->overdue_count -= call->overdue_count;
    LIST_REMOVE(call, entry);
    free(call);
}

void settlement_free_calls(struct queue_leases *leases)
{
    for (struct settle_call *call, *next = LIST_FIRST(&leases->calls); (call = next); free(call))
        next = LIST_NEXT(call, entry);
}

static struct redis_request *acknowledgement_by_lease_of(const struct settle_call *call)
{
    struct redis_request *request = far_lease_end_request(&call->leases->hold, true);
    const struct job *job;

    TAILQ_FOREACH (job, &call->jobs, queued)
        far_lease_end_add_job(request, job->lease.serial);
    return request;
}

static struct redis_request *acknowledgement_of(const struct settle_call *call)
{
    struct redis_request *request = acknowledge_request(&call->leases->hold);
    const struct job *job;

    TAILQ_FOREACH (job, &call->jobs, queued)
        redis_add(request, buffer_span(&job->reserved));
    return request;
}

static struct redis_request *completion_of(const struct settle_call *call)
{
    struct redis_request *request = complete_request(&call->leases->hold);
    const struct job *job;

    TAILQ_FOREACH (job, &call->jobs, queued)
        complete_add_job(request, buffer_span(&job->reserved), job->id, job->payload.flow,
                         buffer_span(&job->result));
    return request;
}

/* Of the jobs that have been handed back, the last that was reserved before this one; or NULL. */
static const struct job *predecessor_of(const struct job *job)
{
    const struct job_list *lists[] = {&job->leases->jobs, &job->leases->settled};
    const struct job *found = NULL;
    const struct job *other;

    for (size_t i = 0; i < COUNT_OF(lists); i++)
        TAILQ_FOREACH (other, lists[i], held)
            if (is_return(other) && other->state != JOB_JUDGED && other->reserved.data &&
                !other->reference && other->lease.serial < job->lease.serial &&
                (!found || other->lease.serial > found->lease.serial))
                found = other;
    return found;
}

/* The settlement's spans point into the job and `text`. */
static struct settlement settlement_of(const struct job *job, struct buffer *text)
{
    const struct verdict *verdict = &job->verdict;
    struct settlement settlement = {
        .action = verdict->action,
        .reserved = job->reference ? NO_SPAN : buffer_span(&job->reserved),
        .lease = job->lease.text,
        .id = job->id,
        .delay_ms = verdict->delay_ms,
        .holds = job->ending == ENDING_HOLD && verdict->delay_ms > 0,
        .max_exceptions = verdict->max_exceptions,
    };

    /* Or expired jobs could use up a rate, while those behind them expire too. */
    if ((verdict->action == SETTLE_AMEND || job->ending == ENDING_REFUSED) && !job->reference &&
        job->resend == RESEND_NONE && job->delivery == DELIVERY_FIRST)
        settlement.refund_lease_ms =
            job->leases->holder->lease_ms * (job->has_far_lease ? FAR_LEASES : 1);
    if (verdict->action == SETTLE_AMEND) {
        settlement.payload = job->payload.text;
        if (job_is_debounced(job)) {
            job_add_payload(job, text, false);
            settlement.next = buffer_span(text);
            settlement.flow = job->payload.flow;
        }
        return settlement;
    }

    bool is_done = verdict->action == SETTLE_DONE;
    bool may_fail = verdict->action == SETTLE_FAIL || verdict->max_exceptions > 0;
    if (job->reference)
        buffer_add(text, span_of(job->reference));
    else if (!is_done)
        job_add_payload(job, text, verdict->uses_try);
    size_t payload_end = text->size;
    if (may_fail && !verdict->leaves_no_record)
        record_add_summary(text, job->name, job->payload.data, span_of(job->cause));
    size_t summary_end = text->size;
    if (summary_end > payload_end)
        record_add_brief_summary(text, job->name, span_of(job->cause));
    size_t brief_end = text->size;
    if (is_done || may_fail)
        job_flow_add_next(job, text);
    size_t next_end = text->size;
    const struct job *predecessor = is_return(job) ? predecessor_of(job) : NULL;
    if (predecessor)
        job_add_payload(predecessor, text, false);

    struct span all = buffer_span(text);
    settlement.payload = span_head(all, payload_end);
    settlement.summary = span_after(span_head(all, summary_end), payload_end);
    settlement.brief_summary = span_after(span_head(all, brief_end), summary_end);
    settlement.next = span_after(span_head(all, next_end), brief_end);
    settlement.predecessor = span_after(all, next_end);
    settlement.attempts = is_done ? NO_SPAN : buffer_span(&job->attempts);
    settlement.flow = job->payload.flow;
    settlement.result = buffer_span(&job->result);
    return settlement;
}

static struct redis_request *settlement_request_of(const struct settle_call *call)
{
    struct settlement *settlements = allocate(call->count, sizeof *settlements);
    struct buffer *texts = allocate(call->count, sizeof *texts);
    const struct job *job;
    size_t count = 0;

    TAILQ_FOREACH (job, &call->jobs, queued) {
        settlements[count] = settlement_of(job, &texts[count]);
        count++;
    }
    struct redis_request *request = settle_request(&call->leases->hold, settlements, count);
    for (size_t i = 0; i < count; i++)
        buffer_free(&texts[i]);
    free(texts);
    free(settlements);
    return request;
}

static void send_call(struct settle_call *call)
{
    static struct redis_request *(*const request_of[])(const struct settle_call *) = {
        [CALL_ACKNOWLEDGE_BY_LEASE] = acknowledgement_by_lease_of,
        [CALL_ACKNOWLEDGE] = acknowledgement_of,
        [CALL_COMPLETE] = completion_of,
        [CALL_SETTLE] = settlement_request_of,
    };

    if (!call)
        return;
    if (call->kind <= CALL_ACKNOWLEDGE)
        erasure_send(call->leases, &call->jobs); /* first, so that no break leaves a key behind */
    leases_send(call->leases, request_of[call->kind](call), on_reply, call);
}

static struct settle_call *call_new(struct queue_leases *leases, enum call_kind kind)
{
    struct settle_call *call = allocate(1, sizeof *call);

    call->leases = leases;
    call->kind = kind;
    TAILQ_INIT(&call->jobs);
    LIST_INSERT_HEAD(&leases->calls, call, entry);
    return call;
}

/*
 * A job that may have been reclaimed must learn its own fate. And its attempts may be erased
 * unchecked only while nobody else can have the job.
 */
static bool needs_no_script(const struct job *job, int64_t now_ms)
{
    if (job->verdict.action != SETTLE_DONE || job->payload.flow.data || is_overdue(job, now_ms))
        return false;
    return job->attempt == 1 ||
           (job->resend == RESEND_NONE &&
            now_ms - job->started_ms < leases_renewal_interval_ms(job->leases));
}

static enum call_kind call_kind_for(const struct job *job, int64_t now_ms)
{
    if (needs_no_script(job, now_ms))
        return job->has_far_lease && !job->leases->hold.has_groups ? CALL_ACKNOWLEDGE_BY_LEASE
                                                                   : CALL_ACKNOWLEDGE;
    if (job->verdict.action != SETTLE_DONE || !job->payload.flow.data || job->attempt > 1 ||
        job->leases->hold.has_groups || is_overdue(job, now_ms))
        return CALL_SETTLE;

    struct flow flow = flow_parse(job->payload.flow);
    return flow_has_steps(&flow) ? CALL_SETTLE : CALL_COMPLETE;
}

void leases_flush(struct queue_leases *leases)
{
    struct settle_call *calls[CALL_KIND_COUNT] = {0};
    int64_t now_ms = TAILQ_EMPTY(&leases->judged) ? 0 : monotonic_ms();

    if (leases->certainty == SURE)
        erasures_resend(leases);
    for (struct job *job; leases->certainty == SURE && (job = TAILQ_FIRST(&leases->judged));) {
        enum call_kind kind = call_kind_for(job, now_ms);
        /* An acknowledgement only counts, and a job that runs on must know its own fate. */
        bool goes_alone = kind == CALL_ACKNOWLEDGE && job->outlives_verdict;
        struct settle_call *call =
            calls[kind] && !goes_alone ? calls[kind] : call_new(leases, kind);

        TAILQ_REMOVE(&leases->judged, job, queued);
        TAILQ_INSERT_TAIL(&call->jobs, job, queued);
        job->state = JOB_SETTLING;
        call->count++;
        call->repeated_count += job->resend != RESEND_NONE;
        leases->holder->stuck_count += job->resend != RESEND_NONE;
        if (job->verdict.action == SETTLE_DONE && is_overdue(job, now_ms)) {
            call->overdue_count++;
            leases->overdue_count++;
        }
        call->bytes += job->reserved.size + job->result.size;

        bool is_full = call->count == MAX_REQUEST_JOBS || call->bytes >= MAX_REQUEST_BYTES;
        if (!goes_alone)
            calls[kind] = is_full ? NULL : call;
        if (is_full || goes_alone)
            send_call(call);
    }
    for (size_t i = 0; i < CALL_KIND_COUNT; i++)
        send_call(calls[i]);
    late_successes_advance(leases->late);
}
