#include "ctl/views/failed_job.h"

#include "base/clock.h"
#include "base/text.h"
#include "ctl/views/job.h"
#include "proto/handler/error_line.h"
#include "proto/json/scan.h"
#include "proto/json/value.h"
#include "proto/record.h"

#define SHARED_COLUMNS                                                                             \
    {"id", "id", CELL_PLAIN}, {"queue", "queue", CELL_PLAIN}, {"job", "job", CELL_PLAIN},          \
        {"failed_at", "failed_at_ms", CELL_TIME}, {"reason", "reason", CELL_PLAIN},                \
        {"data", "data", CELL_PLAIN},                                                              \
    {                                                                                              \
        "error", "error", CELL_OPTIONAL                                                            \
    }

const struct column failed_job_columns[] = {SHARED_COLUMNS, {0}};
const struct column failed_job_json_columns[] = {
    SHARED_COLUMNS,
    {"tags", "tags", CELL_PLAIN},
    {"group", "group", CELL_PLAIN},
    {0},
};

/* If the reason says only how a process ended, its last attempt's output may say why. */
static json_t *error_of(struct span reason, struct span attempts)
{
    struct json_member attempt;
    struct span last = NO_SPAN;
    struct buffer output = {0}, line = {0};

    if (span_starts_with(reason, SPAN("exit status ")) ||
        span_starts_with(reason, SPAN("killed by signal ")))
        for (struct scanner scanner = scan_array(attempts); scan_next(&scanner, &attempt);)
            last = attempt.value;

    struct span kept = scan_member(last, SPAN("error")), text = scan_member(last, SPAN("output"));
    if (value_is_string(kept)) {
        value_add_unescaped(&line, value_unquoted(kept));
    } else if (value_is_string(text)) {
        value_add_unescaped(&output, value_unquoted(text));
        error_line_add(&line, buffer_span(&output));
    }
    json_t *error = json_text(utf8_head(buffer_span(&line), RECORD_TEXT_BYTES));
    buffer_free(&output);
    buffer_free(&line);
    return error;
}

json_t *failed_job_view(const struct failed_record *record)
{
    json_t *summary = json_parse(record->summary);
    json_t *view =
        JSON_OBJECT_OF({"id", json_text(record->id)}, {"queue", json_c_text(record->queue->name)},
                       {"job", json_text(json_get_text(summary, "job"))},
                       {"reason", json_text(json_get_text(summary, "reason"))},
                       {"error", error_of(json_get_text(summary, "reason"), record->attempts)},
                       {"data", json_text(json_get_text(summary, "data"))},
                       {"failed_at_ms", json_count(record->failed_at_ms)});

    json_decref(summary);
    if (record->payload.data) {
        struct payload payload;

        payload_parse(record->payload, &payload);
        JSON_SET(view, {"tags", job_tags_view(&payload)}, {"group", job_group_view(&payload)});
    }
    return view;
}

/* Only the first attempt and the latest ones are kept. */
static int64_t count_left_out(const json_t *attempts)
{
    size_t count = json_array_size(attempts);

    return count == 0 ? 0
                      : larger(0, json_get_count(json_array_get(attempts, count - 1), "attempt") -
                                      (int64_t)count);
}

json_t *failed_job_details(const struct failed_record *record, size_t max_payload_bytes)
{
    json_t *attempts = json_parse(record->attempts);

    return JSON_SET(failed_job_view(record), {"attempts", attempts ? attempts : json_array()},
                    {"attempts_left_out", json_count(count_left_out(attempts))},
                    {"exception", json_text(record->exception)},
                    {"payload", json_text(utf8_head(record->payload, max_payload_bytes))},
                    {"payload_bytes", json_count((int64_t)record->payload.size)},
                    {"is_cut", json_boolean(record->payload.size > max_payload_bytes)});
}
