/* Any reserved bytes can be judged and written back, and a readable job stays readable. */
#include "worker/job/job.h"
#include "fuzz.h"
#include "proto/json/scan.h"
#include "worker/job/job_flow.h"
#include "worker/job/job_outcome.h"

static struct job *job_of(struct span reserved)
{
    struct buffer copy = {0};

    buffer_add(&copy, reserved);
    return job_new(copy, "default", SPAN("h:1/n"));
}

static void check_written_back(const struct job *job)
{
    struct buffer text = {0};
    struct payload payload;

    job_add_payload(job, &text, job->verdict.uses_try);
    require(job->problem || !payload_parse(buffer_span(&text), &payload));
    buffer_free(&text);
}

static void check_next_in_chain(const struct job *job)
{
    struct buffer next = {0};

    job_flow_add_next(job, &next);
    require(next.size == 0 || !scan_value(buffer_span(&next), SCAN_MAX_DEPTH).problem);
    buffer_free(&next);
}

static void fuzz(struct span input)
{
    const enum ending endings[] = {ENDING_DONE, ENDING_ERROR, ENDING_RELEASE, ENDING_UNSTARTED};
    const struct policy policy = {.tries = 2};

    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct job *job = job_of(input);
        if (!job)
            return;
        if (job_needs_amending(job))
            job_note_amended(job);
        job_conclude(job, &policy, &(struct outcome){.ending = endings[i], .text = input});
        check_written_back(job);
        if (!job->problem)
            check_next_in_chain(job);
        job_free(job);
    }
}
