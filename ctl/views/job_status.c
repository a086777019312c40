#include "ctl/views/job_status.h"

#include "ctl/views/done_job.h"
#include "ctl/views/failed_job.h"
#include "ctl/views/job.h"

static json_t *details_of(const struct job_status *status, size_t max_payload_bytes)
{
    const struct job_view_limits limits = {max_payload_bytes, 0, max_payload_bytes};

    if (status->failed)
        return failed_job_details(status->failed, max_payload_bytes);
    if (status->done)
        return done_job_view(status->done);
    return status->unfinished ? job_view(status->unfinished, limits) : json_object();
}

static json_t *count_if_known(int64_t count)
{
    return count >= 0 ? json_count(count) : NULL;
}

static json_t *text_if_known(struct span text)
{
    return text.data ? json_text(text) : NULL;
}

json_t *job_status_view(const struct job_status *status, size_t max_payload_bytes)
{
    json_t *view = details_of(status, max_payload_bytes);
    struct span own_id = json_get_text(view, "id");

    if (own_id.size > 0 && !span_equals(own_id, status->id))
        JSON_SET(view, {"step", json_text(own_id)});
    return JSON_SET(
        view, {"id", json_text(status->id)}, {"queue", json_c_text(status->queue->name)},
        {"state", json_string(job_status_state_names[status->state])},
        {"due_ms", count_if_known(status->due_ms)},
        {"lapsed_ms", count_if_known(status->lapsed_ms)},
        {"running_ms", count_if_known(status->running_ms)},
        {"progress", count_if_known(status->percent)}, {"note", text_if_known(status->note)},
        {"failures", status->attempts.data ? json_parse(status->attempts) : NULL},
        {"result", text_if_known(status->result)},
        {"reason", status->failed ? NULL : text_if_known(status->reason)});
}

struct span job_status_payload(const struct job_status *status)
{
    if (status->failed)
        return status->failed->payload;
    return status->unfinished ? status->unfinished->payload.text : NO_SPAN;
}
