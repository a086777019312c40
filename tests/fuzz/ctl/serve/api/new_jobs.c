/* Any body is refused, or gives payloads that name only accepted jobs and hold their data as sent.
 */
#include "ctl/serve/api/new_jobs.h"
#include "fuzz.h"
#include "proto/job/api_job.h"
#include "proto/json/scan.h"
#include "proto/json/value.h"

/* Judged on the payload's text, and without the product's matching. */
static void check_name(struct span value)
{
    struct buffer text = {0};

    value_add_unescaped(&text, value_unquoted(value));
    struct span name = buffer_span(&text);
    require(!value.data || span_equals(name, SPAN("A\\B@c")) ||
            (span_starts_with(name, SPAN("s")) && strcspn(buffer_text(&text), "\\@") == name.size));
    buffer_free(&text);
}

static void check_job(const struct new_job *job)
{
    struct buffer text = {0};
    struct payload payload;
    char uuid[UUID_LENGTH];

    memset(uuid, '0', sizeof uuid);
    envelope_add_payload(&text, &job->envelope, uuid, job->data, 0);
    require(!payload_parse(buffer_span(&text), &payload) && span_equals(payload.data, job->data));
    require(!scan_member(payload.data, SPAN("commandName")).data);
    require(!span_starts_with(scan_member(payload.data, SPAN("command")), SPAN("\"O:")));

    struct flow flow = flow_parse(payload.flow);
    struct span unique = flow.members[FLOW_UNIQUE], then = flow.members[FLOW_THEN];
    require(flow.members[FLOW_KEEP].data && !flow.members[FLOW_BATCH].data);
    require(!unique.data || span_starts_with(unique, SPAN("\"" API_KEY_SCOPE)));
    check_name(payload.job);
    check_name(flow.members[FLOW_CATCH]);
    check_name(flow.members[FLOW_FINALLY]);

    struct scanner scanner = scan_array(then.data ? then : SPAN("[]"));
    for (struct json_member step; scan_next(&scanner, &step);)
        check_name(step.value);
    buffer_free(&text);
}

static void fuzz(struct span input)
{
    struct accept_list accepted = {0};
    struct new_jobs jobs;
    struct error error;

    require(accept_list_read("s*,A\\B@c", &accepted, &error) == 0);
    if (new_jobs_read(input, &accepted, NULL, &jobs, &error) == 0)
        for (size_t i = 0; i < jobs.count; i++)
            check_job(&jobs.each[i]);
    new_jobs_free(&jobs);
    accept_list_free(&accepted);
}
