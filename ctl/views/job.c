#include "ctl/views/job.h"

#include "base/text.h"
#include "proto/json/value.h"
#include "proto/script.h"
#include "proto/search/tags.h"

enum {
    DATA_BYTES_FOR_PEOPLE = 60
};

#define SHARED_COLUMNS                                                                             \
    {"id", "id", CELL_PLAIN}, {"queue", "queue", CELL_PLAIN}, {"job", "job", CELL_PLAIN},          \
        {"state", "state", CELL_PLAIN}, {"attempts", "attempts", CELL_PLAIN},                      \
        {"age", "age_ms", CELL_DURATION}, {"due_at", "due_ms", CELL_TIME},                         \
    {                                                                                              \
        "worker", "worker", CELL_OPTIONAL                                                          \
    }

const struct column job_columns[] = {SHARED_COLUMNS, {"data", "data", CELL_OPTIONAL}, {0}};
const struct column job_json_columns[] = {
    SHARED_COLUMNS,
    {"tags", "tags", CELL_PLAIN},
    {"group", "group", CELL_PLAIN},
    {"payload", "payload", CELL_PLAIN},
    {0},
};

json_t *job_tags_view(const struct payload *payload)
{
    struct buffer text = {0};

    tags_add_json(&text, payload);
    json_t *tags = json_parse(buffer_span(&text));
    buffer_free(&text);
    return tags;
}

json_t *job_group_view(const struct payload *payload)
{
    if (!value_is_string(payload->group))
        return json_null();

    struct buffer name = {0};
    value_add_unescaped(&name, value_unquoted(payload->group));
    json_t *group = json_text(utf8_head(buffer_span(&name), MAX_GROUP_BYTES));
    buffer_free(&name);
    return group;
}

json_t *job_view(const struct listed_job *job, struct job_view_limits limits)
{
    return JSON_OBJECT_OF(
        {"id", json_text(job->id)}, {"job", json_text(utf8_head(job->name, limits.text))},
        {"attempts", json_count(job->payload.attempt_count)}, {"age_ms", json_count(job->age_ms)},
        {"until_ms", json_count(job->until_ms)},
        {"worker", json_text(utf8_head(job->worker, limits.text))},
        {"data", json_text(utf8_head(job->payload.data, limits.data))},
        {"payload", json_text(utf8_head(job->payload.text, limits.payload))},
        {"state", json_string(jobs_place_names[job->place])},
        {"tags", job_tags_view(&job->payload)}, {"group", job_group_view(&job->payload)},
        {"is_data_cut", json_boolean(job->payload.data.size > limits.data)},
        {"payload_bytes", json_count((int64_t)job->payload.text.size)},
        {"is_cut", json_boolean(job->payload.text.size > limits.payload)});
}

json_t *job_row(const struct listed_job *job, bool is_json)
{
    struct job_view_limits limits = {SIZE_MAX, DATA_BYTES_FOR_PEOPLE, is_json ? SIZE_MAX : 0};

    return JSON_SET(job_view(job, limits), {"queue", json_c_text(job->queue->name)},
                    {"due_ms", json_count(job->place == KEY_DELAYED ? job->until_ms : -1)});
}
