#include "worker/job/job.h"

#include "base/clock.h"
#include "proto/job/command.h"
#include "proto/json/value.h"
#include "proto/record.h"

#include <stdlib.h>

enum {
    MAX_LOST_ATTEMPTS_NOTED = 9
};

static bool find_own_lease(struct job *job, struct span holder)
{
    struct span only = value_unquoted(job->payload.lease);

    if (!job->problem && job->payload.lease_count == 1 && lease_parse(only, &job->lease) &&
        span_equals(job->lease.owner, holder))
        return true;
    return lease_find(buffer_span(&job->reserved), holder, &job->lease);
}

static void note_lost_attempts(struct job *job, struct span own_lease)
{
    struct lease leases[MAX_LOST_ATTEMPTS_NOTED];
    size_t count = lease_list_others(&job->payload, own_lease, leases, COUNT_OF(leases));

    for (size_t i = 0; i < count && (int64_t)i + 1 < job->attempt; i++) {
        struct span worker = span_head(leases[i].worker, RECORD_TEXT_BYTES);
        char *cause = text_format("worker %.*s was lost: it died, or could not renew its lease",
                                  SPAN_ARGS(worker));
        struct attempt_record record = {
            .number = job->attempt - 1 - (int64_t)i,
            .cause = span_of(cause),
            .duration_ms = -1,
            .ended_ms = unix_ms(),
        };
        if (i == 0)
            job->lost_worker = span_copy(worker);
        span_split(&worker, ':', &record.host);
        record_add_attempt(&job->attempts, &record);
        free(cause);
    }
}

/* For what the script could not patch, or patched and yet is no job. */
static void read_original(struct job *job)
{
    struct span counted = span_head(job->lease.text, job->lease.text.size - !job->lease.is_counted);
    struct buffer original = {0};
    struct payload amended;

    lease_add_original(&original, buffer_span(&job->reserved), &job->lease);
    job->problem = payload_parse(buffer_span(&original), &job->payload);
    job->attempt = job->payload.attempt_count + 1;
    if (!job->problem) {
        /* The new count and lease may take it past a limit. */
        payload_add(&job->rewritten, &job->payload, job->attempt, counted);
        lease_mark_lost(&job->rewritten, 0, &job->payload, NO_SPAN);
        job->problem = payload_parse(buffer_span(&job->rewritten), &amended);
    }
    if (job->problem) {
        buffer_free(&job->rewritten);
        job->rewritten = original;
        return;
    }

    note_lost_attempts(job, NO_SPAN);
    buffer_free(&original);
    job->payload = amended;
    lease_parse(value_unquoted(amended.lease), &job->lease);
}

static void read_id_and_name(struct job *job)
{
    job->id = payload_id(&job->payload);
    job->name = payload_name(&job->payload);
    if (job->id.data && !memchr(job->name.data, '\\', job->name.size))
        return;

    if (job->id.data)
        buffer_add(&job->own_text, job->id);
    else
        payload_add_made_id(&job->own_text, &job->payload, !job->problem);
    size_t id_size = job->own_text.size;
    value_add_unescaped(&job->own_text, job->name);
    job->id = span_head(buffer_span(&job->own_text), id_size);
    job->name = span_after(buffer_span(&job->own_text), id_size);
}

struct job *job_new(struct buffer reserved, const char *queue, struct span holder)
{
    struct job *job = allocate(1, sizeof *job);

    job->queue = queue;
    job->reserved = reserved;
    job->problem = payload_parse(buffer_span(&reserved), &job->payload);
    if (!find_own_lease(job, holder)) {
        job_free(job);
        return NULL;
    }
    if (job->problem || !job->lease.is_counted) {
        read_original(job);
    } else {
        job->attempt = larger(job->payload.attempt_count, 1);
        note_lost_attempts(job, job->lease.text);
    }
    read_id_and_name(job);
    return job;
}

void job_free(struct job *job)
{
    if (!job)
        return;
    free(job->reserved.data);
    free(job->rewritten.data);
    free(job->own_text.data);
    free(job->attempts.data);
    free(job->reference);
    free(job->group);
    free(job->lost_worker);
    free(job->cause);
    free(job->progress_note);
    free(job->result.data);
    free(job);
}

bool job_is_command(const struct job *job)
{
    return span_equals(job->payload.job, SPAN("\"" COMMAND_JOB "\""));
}

bool job_is_debounced(const struct job *job)
{
    if (!job->payload.flow.data)
        return false;

    struct flow flow = flow_parse(job->payload.flow);
    return flow.members[FLOW_DEBOUNCE].data && flow.members[FLOW_UNIQUE].data &&
           !flow_is_step(&flow);
}

bool job_needs_amending(const struct job *job)
{
    return (job->rewritten.data || job_is_debounced(job)) && !job->problem;
}

void job_note_amended(struct job *job)
{
    if (!job->rewritten.data)
        return;
    buffer_free(&job->reserved);
    job->reserved = job->rewritten;
    job->rewritten = (struct buffer){0};
}

bool job_has_newest_lease(const struct job *job)
{
    return job->problem ||
           (job->payload.attempts.data && job->lease.text.data - span_end(job->payload.attempts) ==
                                              (ptrdiff_t)SPAN(",\"lease\":\"").size);
}

/* With the leases of lost workers still in it, for its next holder to name them. */
static void add_as_found(const struct job *job, struct buffer *out)
{
    struct lease lease = job->lease;

    lease_find(buffer_span(&job->reserved), job->lease.owner, &lease);
    lease_add_original(out, buffer_span(&job->reserved), &lease);
}

void job_add_payload(const struct job *job, struct buffer *out, bool uses_try)
{
    size_t start = out->size;

    if (job->problem) {
        buffer_add(out, job->payload.text);
    } else if (job->lost_worker && job->verdict.action == SETTLE_RETURN && !job->holds_locks) {
        add_as_found(job, out);
    } else {
        payload_add(out, &job->payload, job->attempt - !uses_try, NO_SPAN);
        lease_mark_lost(out, start, &job->payload, job->holds_locks ? NO_SPAN : job->lease.text);
    }
    /* A release counts no attempt, and a failed job may be retried by Laravel's own command. */
    if (job->payload.start_by.data && !job->problem &&
        (job->started_ms || job->verdict.action == SETTLE_FAIL))
        payload_lift_expiry(out, start);
}
