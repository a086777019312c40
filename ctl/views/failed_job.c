#include "ctl/views/failed_job.h"

#include "base/text.h"

const struct column failed_job_columns[] = {
    {"id", "id", CELL_PLAIN},
    {"queue", "queue", CELL_PLAIN},
    {"job", "job", CELL_PLAIN},
    {"failed_at", "failed_at_ms", CELL_TIME},
    {"reason", "reason", CELL_PLAIN},
    {"data", "data", CELL_PLAIN},
    {0},
};

json_t *failed_job_view(const struct failed_record *record)
{
    json_t *summary = json_parse(record->summary);
    json_t *view =
        JSON_OBJECT_OF({"id", json_text(record->id)}, {"queue", json_c_text(record->queue->name)},
                       {"job", json_text(json_get_text(summary, "job"))},
                       {"reason", json_text(json_get_text(summary, "reason"))},
                       {"data", json_text(json_get_text(summary, "data"))},
                       {"failed_at_ms", json_count(record->failed_at_ms)});

    json_decref(summary);
    return view;
}

json_t *failed_job_details(const struct failed_record *record, size_t max_payload_bytes)
{
    json_t *attempts = json_parse(record->history);

    return JSON_SET(failed_job_view(record), {"attempts", attempts ? attempts : json_array()},
                    {"exception", json_text(record->exception)},
                    {"payload", json_text(utf8_head(record->payload, max_payload_bytes))},
                    {"payload_bytes", json_count((int64_t)record->payload.size)},
                    {"is_cut", json_boolean(record->payload.size > max_payload_bytes)});
}
