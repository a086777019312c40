#include "worker/job/job_flow.h"

#include "base/clock.h"
#include "base/text.h"
#include "proto/job/command.h"
#include "proto/job/envelope.h"
#include "proto/record.h"

bool job_flow_wants_result(const struct job *job)
{
    struct flow flow = flow_parse(job->payload.flow);
    return flow_wants_result(&flow);
}

/* As core/store/flow/flows.h has it. The id is there because a waiter knows only a chain's first.
 */
static void describe_failure(struct job *job, const struct outcome *outcome)
{
    struct buffer *out = &job->result;
    struct buffer preview = {0};

    record_add_preview(&preview, job->name, job->payload.data);
    buffer_printf(out, "%.*s\n", SPAN_ARGS(job->id));
    if (preview.size == 0 || !span_equals(job->name, SPAN(COMMAND_JOB))) {
        text_add_printable(out, utf8_head(job->name, RECORD_PREVIEW_BYTES));
        buffer_add(out, preview.size > 0 ? SPAN(" ") : NO_SPAN);
    }
    buffer_printf(out, "%s\n%.*s\n", buffer_text(&preview),
                  SPAN_ARGS(utf8_head(outcome->text, RECORD_TEXT_BYTES)));
    flow_add_result(out, outcome->output);
    buffer_free(&preview);
}

void job_flow_conclude(struct job *job, const struct outcome *outcome)
{
    if (outcome->text.size == 0 || !job_flow_wants_result(job))
        return;
    if (outcome->ending != ENDING_DONE) {
        describe_failure(job, outcome);
        return;
    }
    flow_add_result(&job->result, outcome->text);
    flow_add_result(&job->result, SPAN("\n"));
}

bool job_flow_is_step(const struct job *job)
{
    struct flow flow = flow_parse(job->payload.flow);
    return flow_is_step(&flow);
}

/*
 * Two copies of a job must give the same id, so that Redis queues one step: see
 * lua/lib/flow/flow.lua. Two jobs that only share an id must not, and nor must a job that is
 * retried by hand and fails again. Where the payload cannot tell those apart, the id holds for this
 * reservation alone.
 */
static void derive_next_id(char uuid[UUID_LENGTH], const struct job *job)
{
    const struct payload *payload = &job->payload;
    struct buffer salt = {0};

    if (!job_flow_is_step(job))
        buffer_add(&salt, payload->created_at);
    if (job->verdict.action != SETTLE_DONE)
        buffer_printf(&salt, " failed %.*s", SPAN_ARGS(payload->delayed_for));
    if (!payload->created_at.data || !payload_id(payload).data || job->verdict.leaves_no_record)
        buffer_add(&salt, job->lease.text);
    uuid_derive(uuid, job->id, buffer_span(&salt));
    buffer_free(&salt);
}

void job_flow_add_next(const struct job *job, struct buffer *out)
{
    struct flow flow = flow_parse(job->payload.flow);
    if (!flow_has_steps(&flow))
        return;

    bool is_done = job->verdict.action == SETTLE_DONE;
    struct flow_step step = flow_next_step(
        &flow, job->id, is_done, is_done ? buffer_span(&job->result) : span_of(job->cause));
    if (step.name.data) {
        struct envelope envelope;
        char uuid[UUID_LENGTH];

        derive_next_id(uuid, job);
        envelope_init_next(&envelope, &step, &job->payload);
        envelope_add_payload(out, &envelope, uuid,
                             job->payload.data.data ? job->payload.data : SPAN("{}"), unix_ms());
        envelope_free(&envelope);
    }
    flow_step_free(&step);
}
