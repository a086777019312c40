#include "worker/job/job_outcome.h"

#include "base/clock.h"
#include "base/identity.h"
#include "proto/record.h"
#include "worker/job/job_flow.h"

void job_conclude(struct job *job, const struct policy *policy, const struct outcome *outcome)
{
    bool is_done = outcome->ending == ENDING_DONE;
    int64_t now_ms = is_done ? 0 : unix_ms();

    job->ending = outcome->ending;
    job->duration_ms = job->started_ms ? monotonic_ms() - job->started_ms : -1;
    job->verdict = policy_judge(policy, &job->payload, job->attempt, outcome, now_ms);
    if (job->payload.flow.data)
        job_flow_conclude(job, outcome);
    if (is_done)
        return;

    if (outcome->text.size > 0)
        job->cause = span_copy(span_head(outcome->text, (size_t)2 * RECORD_TEXT_BYTES));
    if (job->verdict.uses_try) {
        struct attempt_record record = {
            .number = job->attempt,
            .cause = outcome->text,
            .host = span_of(identity_host()),
            .duration_ms = job->duration_ms,
            .ended_ms = now_ms,
            .output = outcome->output,
            .error = outcome->error,
        };
        record_add_attempt(&job->attempts, &record);
    }
}

enum stats_outcome job_fate(const struct job *job, enum settle_result result)
{
    if (result == SETTLED_OUT_OF_EXCEPTIONS || job->verdict.action == SETTLE_FAIL)
        return STATS_FAILED;
    if (job->verdict.action == SETTLE_DONE)
        return STATS_DONE;
    return job->ending == ENDING_ERROR || job->ending == ENDING_TIMEOUT ? STATS_RETRIED
                                                                        : STATS_RELEASED;
}
