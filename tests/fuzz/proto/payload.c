/* Writing a payload back changes its attempts and leases, and nothing else. */
#include "fuzz.h"
#include "proto/job/command.h"
#include "proto/job/lease.h"
#include "proto/json/scan.h"
#include "proto/search/tags.h"

static void check_rewritten(const struct payload *before, struct buffer *text, int64_t attempts,
                            size_t lease_count)
{
    struct payload after;

    require(!payload_parse(buffer_span(text), &after));
    require(after.attempt_count == attempts && after.lease_count == lease_count);
    require(span_equals(after.data, before->data) && span_equals(after.job, before->job));
    require(span_equals(payload_id(&after), payload_id(before)));
    buffer_free(text);
}

static void fuzz(struct span input)
{
    struct payload payload;
    struct lease leases[4];
    struct command command;
    struct buffer text = {0};

    if (payload_parse(input, &payload))
        return;

    payload_add(&text, &payload, 7, NO_SPAN);
    check_rewritten(&payload, &text, 7, 0);
    payload_add(&text, &payload, 8, SPAN("h:1/n:5"));
    check_rewritten(&payload, &text, 8, 1);
    payload_add_reset(&text, &payload, INT64_C(1800000000000));
    check_rewritten(&payload, &text, 0, 0);

    require(lease_list_others(&payload, NO_SPAN, leases, COUNT_OF(leases)) <= payload.lease_count);
    tags_add_json(&text, &payload);
    require(!scan_value(buffer_span(&text), 1).problem);
    buffer_free(&text);
    command_parse(payload.data, &command);
    command_free(&command);
}
