#include "ctl/views/done_job.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

#define SHARED_COLUMNS                                                                             \
    {"id", "id", CELL_PLAIN}, {"queue", "queue", CELL_PLAIN}, {"job", "job", CELL_PLAIN},          \
        {"state", "state", CELL_PLAIN}, {"attempts", "attempts", CELL_PLAIN},                      \
        {"finished_at", "finished_ms", CELL_TIME}, {"wait", "wait_ms", CELL_DURATION},             \
        {"duration", "run_ms", CELL_DURATION}, {"worker", "worker", CELL_PLAIN},                   \
    {                                                                                              \
        "tags", "tags", CELL_OPTIONAL                                                              \
    }

const struct column done_job_columns[] = {SHARED_COLUMNS, {0}};
const struct column done_job_json_columns[] = {
    SHARED_COLUMNS,
    {"started_at", "started_ms", CELL_TIME},
    {"host", "host", CELL_PLAIN},
    {"batch", "batch", CELL_PLAIN},
    {"group", "group", CELL_PLAIN},
    {0},
};

static json_t *text_if_any(struct span text)
{
    return text.size > 0 ? json_text(text) : json_null();
}

json_t *done_job_view(const struct done_job *job)
{
    const struct done_entry *entry = &job->entry;
    const struct done_times *times = &entry->times;
    json_t *tags = entry->tags.size > 0 ? json_parse(entry->tags) : NULL;
    struct span rest = job->worker, host = NO_SPAN;

    span_split(&rest, ':', &host);
    return JSON_OBJECT_OF(
        {"id", json_text(entry->id)}, {"queue", json_c_text(job->queue->name)},
        {"job", json_text(entry->name)}, {"state", json_string("done")},
        {"tags", tags ? tags : json_array()}, {"attempts", json_count(times->attempts)},
        {"started_ms", json_count(times->run_ms >= 0 ? times->ended_ms - times->run_ms : -1)},
        {"finished_ms", json_count(times->ended_ms)}, {"wait_ms", json_count(times->wait_ms)},
        {"run_ms", json_count(times->run_ms)}, {"worker", json_text(job->worker)},
        {"host", json_text(host)}, {"batch", text_if_any(entry->batch)},
        {"group", text_if_any(entry->group)});
}

json_t *done_job_row(const struct done_job *job, bool is_json)
{
    json_t *row = done_job_view(job);
    return is_json ? row : JSON_SET(row, {"tags", json_text(job->entry.tags)});
}

json_t *done_extent_view(const struct store_queue *queue, const struct done_extent *extent)
{
    return JSON_OBJECT_OF({"queue", json_c_text(queue->name)},
                          {"since_ms", json_count(extent->since_ms)},
                          {"keep_ms", json_count(extent->retention.keep_ms)},
                          {"keep_bytes", json_count(extent->retention.keep_bytes)});
}

void done_extent_add_text(struct buffer *out, const struct store_queue *queue,
                          const struct done_extent *extent)
{
    const struct retention *retention = &extent->retention;

    buffer_add(out, SPAN("The history of "));
    text_add_printable(out, span_of(queue->name));
    if (retention_is_off(retention)) {
        buffer_add(out, SPAN(" is turned off."));
        return;
    }
    if (extent->since_ms < 0) {
        buffer_add(out, SPAN(" is empty"));
    } else {
        buffer_printf(out, " reaches back %s, to ",
                      duration_text(larger(0, extent->now_ms - extent->since_ms)).text);
        clock_add_timestamp(out, extent->since_ms);
    }
    buffer_printf(out, "; it keeps %s, in %s at most.", duration_text(retention->keep_ms).text,
                  size_text(retention->keep_bytes).text);
}
