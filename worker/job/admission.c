#include "worker/job/admission.h"

#include "base/clock.h"

#include <inttypes.h>

static void add_limit(struct buffer *out, const struct job *job, const struct policy *policy,
                      enum admission admission)
{
    if (admission == OUT_OF_TIME) {
        buffer_add(out, SPAN("its retryUntil passed at "));
        clock_add_timestamp(out, payload_retry_until_ms(&job->payload));
    } else if (job->lost_worker) {
        buffer_add(out, SPAN("it has no tries left"));
    } else {
        buffer_printf(out,
                      "it arrived with %" PRId64 " of %" PRId64 " tries used: a stock worker lost "
                      "or released it",
                      job->attempt - 1, policy_tries(policy, &job->payload));
    }
}

char *admission_refuse_if_expired(const struct job *job)
{
    int64_t start_by_ms;

    if (job->attempt > 1 || !payload_seconds(job->payload.start_by, &start_by_ms) ||
        start_by_ms == 0 || unix_ms() <= start_by_ms)
        return NULL;

    struct buffer reason = {0};
    buffer_add(&reason, SPAN("expired: it had not started by "));
    clock_add_timestamp(&reason, start_by_ms);
    buffer_text(&reason);
    return reason.data;
}

char *admission_refuse(const struct job *job, const struct policy *policy)
{
    if (job->problem)
        return text_format("unreadable payload: %s", job->problem);

    bool has_deadline = job->payload.retry_until.data || job->payload.timeout_at.data;
    enum admission admission =
        policy_admit(policy, &job->payload, job->attempt, has_deadline ? unix_ms() : 0);
    if (admission == ADMITTED)
        return NULL;

    struct buffer reason = {0};
    if (job->lost_worker)
        buffer_printf(&reason, "worker %s was lost during attempt %" PRId64 ", and ",
                      job->lost_worker, job->attempt - 1);
    add_limit(&reason, job, policy, admission);
    if (job->reference)
        buffer_add(&reason,
                   SPAN("; a payload this large may not have fitted in that worker's memory"));
    buffer_text(&reason);
    return reason.data;
}
