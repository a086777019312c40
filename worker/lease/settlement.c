/* Delivers a custody's verdicts, in batches. */
#include "base/clock.h"
#include "core/daemon/log.h"
#include "proto/record.h"
#include "worker/job/job_flow.h"
#include "worker/lease/queue_leases_state.h"

#include <stdlib.h>

struct batch {
    struct custody *custody;
    struct job_list jobs;
    size_t count;
    size_t repeated_count;
    size_t overdue_count;
    size_t bytes;
    bool is_acknowledgement;
    LIST_ENTRY(batch) entry;
};

static bool is_return(const struct job *job)
{
    return job->verdict.action == SETTLE_RETURN;
}

/* Jobs that are handed back leave in the order in which they were reserved. */
static void await_delivery(struct job *job)
{
    struct job *later = is_return(job) ? TAILQ_FIRST(&job->custody->judged) : NULL;

    while (later && !(is_return(later) && later->lease.serial > job->lease.serial))
        later = TAILQ_NEXT(later, batched);
    job->state = JOB_JUDGED;
    if (later)
        TAILQ_INSERT_BEFORE(later, job, batched);
    else
        TAILQ_INSERT_TAIL(&job->custody->judged, job, batched);
}

static void let_go(struct job *job, enum settle_result result)
{
    const struct holder *holder = job->custody->holder;

    holder->listener->on_settled(holder->owner, job, result);
    job->state = JOB_SETTLED;
    custody_release(job);
    if (result == SETTLED_NOTHING || job->reference)
        job_free(job);
    else
        custody_remember(job);
}

void custody_settle(struct job *job)
{
    bool has_succeeded = job->verdict.action == SETTLE_DONE && !job->outlives_verdict;

    job->outlives_verdict = false;
    if (job->state == JOB_RUNNING)
        await_delivery(job);
    else if (job->state == JOB_TAKEN_AWAY && has_succeeded)
        custody_settle_late(job, SETTLED_NOTHING);
    else if (job->state == JOB_TAKEN_AWAY)
        let_go(job, SETTLED_NOTHING);
    else if (job->state == JOB_SETTLED)
        let_go(job, SETTLED_AS_ASKED);
}

void custody_settle_early(struct job *job)
{
    job->outlives_verdict = true;
    await_delivery(job);
}

void custody_hand_back(struct job *job, const char *why)
{
    job_conclude(job, NULL, &(struct outcome){ENDING_UNSTARTED, .text = span_of(why)});
    custody_settle(job);
}

void custody_finish(struct job *job, enum settle_result result)
{
    const struct holder *holder = job->custody->holder;

    if (job->verdict.action == SETTLE_AMEND && result == SETTLED_AS_ASKED) {
        job_note_amended(job);
        job->state = JOB_RUNNING;
        holder->listener->on_amended(holder->owner, job);
        return;
    }
    if (job->delivery == DELIVERY_FIRST)
        tally_add(job->custody->tally, job, result);
    if (!job->outlives_verdict) {
        let_go(job, result);
    } else if (result == SETTLED_NOTHING) {
        job->state = JOB_TAKEN_AWAY;
        holder->listener->on_taken_away(holder->owner, job);
    } else {
        job->state = JOB_SETTLED;
        job->delivery = DELIVERY_COUNTED;
        custody_plan_audit(job->custody);
        holder->listener->on_settled_early(holder->owner, job);
    }
}

/* Whether its lease may have ended, so that someone may have reclaimed it. */
static bool is_overdue(const struct job *job, int64_t now_ms)
{
    return now_ms - job->confirmed_ms >= lease_safe_ms(job->custody->holder->lease_ms);
}

/* `may_be_gone` is for a job of which Redis did not say whether it was still reserved. */
static void take_result(struct job *job, enum settle_result result, bool may_be_gone)
{
    bool is_missed = result == SETTLED_NOTHING || may_be_gone;

    /* If it is gone on a second delivery, the first one had arrived, or else it was reclaimed. */
    if (is_missed && (job->may_be_applied || job->delivery != DELIVERY_FIRST)) {
        result = SETTLED_AS_ASKED;
        is_missed = is_overdue(job, monotonic_ms());
    }
    if (is_missed && job->verdict.action == SETTLE_DONE)
        custody_settle_late(job, result);
    else
        custody_finish(job, result);
}

static void keep_for_later(struct job *job, const struct redis_result *result)
{
    if (job->verdict.action == SETTLE_AMEND) {
        /* Redis has one form of it or the other. Recovery finds it and hands it back. */
        job->custody->may_have_orphans = true;
        custody_finish(job, SETTLED_NOTHING);
        return;
    }
    job->is_repeat = true;
    job->may_be_applied |= result->outcome != REDIS_UNSENT;
    await_delivery(job);
}

/* An acknowledgement tells how many were still ours, but not which. */
static enum settle_result acknowledged(const struct batch *batch, int64_t removed)
{
    if (removed == 0)
        return SETTLED_NOTHING;
    if ((size_t)removed < batch->count && !TAILQ_FIRST(&batch->jobs)->may_be_applied)
        log_warning("%zu of the next %zu jobs done on %s had been reclaimed or removed meanwhile",
                    batch->count - (size_t)removed, batch->count, batch->custody->hold.queue->name);
    return SETTLED_AS_ASKED;
}

static void on_erased(void *custody, struct redis_result *result)
{
    custody_end_call(custody, result);
}

/* Goes just ahead of the acknowledgement, so that no break between the two leaves a key behind. */
static void erase_histories(const struct batch *batch)
{
    struct redis_request *request = NULL;
    const struct job *job;

    TAILQ_FOREACH (job, &batch->jobs, batched) {
        if (job->attempt == 1)
            continue;
        request = request ? request : hold_erasure();
        hold_add_history_key(request, &batch->custody->hold, job->id);
    }
    if (request)
        custody_send(batch->custody, request, on_erased, batch->custody);
}

static void on_reply(void *owner, struct redis_result *result)
{
    struct batch *batch = owner;
    bool is_answered = custody_end_call(batch->custody, result);
    enum settle_result common = is_answered && batch->is_acknowledgement
                                    ? acknowledged(batch, reply_integer(result->reply))
                                    : SETTLED_NOTHING;
    size_t index = 0;

    for (struct job *job, *next = TAILQ_FIRST(&batch->jobs); (job = next); index++) {
        next = TAILQ_NEXT(job, batched);
        if (!is_answered)
            keep_for_later(job, result);
        else if (batch->is_acknowledgement)
            take_result(job, common, (size_t)reply_integer(result->reply) < batch->count);
        else
            take_result(job, (enum settle_result)reply_integer(reply_at(result->reply, index)),
                        false);
    }
    batch->custody->holder->stuck_count -= batch->repeated_count;
    batch->custody->overdue_count -= batch->overdue_count;
    LIST_REMOVE(batch, entry);
    free(batch);
}

void custody_free_batches(struct custody *custody)
{
    for (struct batch *batch, *next = LIST_FIRST(&custody->batches); (batch = next); free(batch))
        next = LIST_NEXT(batch, entry);
}

static struct redis_request *acknowledgement_of(const struct batch *batch)
{
    struct redis_request *request = hold_acknowledgement(&batch->custody->hold);
    const struct job *job;

    TAILQ_FOREACH (job, &batch->jobs, batched)
        hold_add_acknowledged(request, buffer_span(&job->reserved));
    return request;
}

/* Of the jobs that have been handed back, the last that was reserved before this one; or NULL. */
static const struct job *predecessor_of(const struct job *job)
{
    const struct job_list *lists[] = {&job->custody->jobs, &job->custody->settled};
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
        .max_exceptions = verdict->max_exceptions,
    };

    if (verdict->action == SETTLE_AMEND) {
        settlement.payload = job->payload.text;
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

static struct redis_request *settlement_request_of(const struct batch *batch)
{
    struct settlement *settlements = allocate(batch->count, sizeof *settlements);
    struct buffer *texts = allocate(batch->count, sizeof *texts);
    const struct job *job;
    size_t count = 0;

    TAILQ_FOREACH (job, &batch->jobs, batched) {
        settlements[count] = settlement_of(job, &texts[count]);
        count++;
    }
    struct redis_request *request = hold_settlement(&batch->custody->hold, settlements, count);
    for (size_t i = 0; i < count; i++)
        buffer_free(&texts[i]);
    free(texts);
    free(settlements);
    return request;
}

static void send_batch(struct batch *batch)
{
    if (!batch)
        return;
    if (batch->is_acknowledgement)
        erase_histories(batch);
    custody_send(batch->custody,
                 (batch->is_acknowledgement ? acknowledgement_of : settlement_request_of)(batch),
                 on_reply, batch);
}

static struct batch *batch_new(struct custody *custody, bool is_acknowledgement)
{
    struct batch *batch = allocate(1, sizeof *batch);

    batch->custody = custody;
    batch->is_acknowledgement = is_acknowledgement;
    TAILQ_INIT(&batch->jobs);
    LIST_INSERT_HEAD(&custody->batches, batch, entry);
    return batch;
}

/*
 * A job that may have been reclaimed must learn its own fate. And a history may be erased
 * unchecked only while nobody else can have the job.
 */
static bool needs_no_script(const struct job *job, int64_t now_ms)
{
    if (job->verdict.action != SETTLE_DONE || job->payload.flow.data || is_overdue(job, now_ms))
        return false;
    return job->attempt == 1 || (!job->is_repeat && now_ms - job->started_ms <
                                                        custody_renewal_interval_ms(job->custody));
}

void custody_flush(struct custody *custody)
{
    struct batch *batches[2] = {NULL, NULL};
    int64_t now_ms = TAILQ_EMPTY(&custody->judged) ? 0 : monotonic_ms();

    for (struct job *job; custody->certainty == SURE && (job = TAILQ_FIRST(&custody->judged));) {
        bool is_plain = needs_no_script(job, now_ms);
        /* An acknowledgement only counts, and a job that runs on must know its own fate. */
        bool goes_alone = is_plain && job->outlives_verdict;
        struct batch *batch =
            batches[is_plain] && !goes_alone ? batches[is_plain] : batch_new(custody, is_plain);

        TAILQ_REMOVE(&custody->judged, job, batched);
        TAILQ_INSERT_TAIL(&batch->jobs, job, batched);
        job->state = JOB_SETTLING;
        batch->count++;
        batch->repeated_count += job->is_repeat;
        custody->holder->stuck_count += job->is_repeat;
        if (job->verdict.action == SETTLE_DONE && is_overdue(job, now_ms)) {
            batch->overdue_count++;
            custody->overdue_count++;
        }
        batch->bytes += job->reserved.size + job->result.size;

        bool is_full = batch->count == BATCH_JOBS || batch->bytes >= BATCH_BYTES;
        if (!goes_alone)
            batches[is_plain] = is_full ? NULL : batch;
        if (is_full || goes_alone)
            send_batch(batch);
    }
    send_batch(batches[true]);
    send_batch(batches[false]);
    late_successes_advance(custody->late);
}
