#include "ctl/views/batch.h"

#include "base/text.h"

const struct column batch_columns[] = {
    {"id", "id", CELL_PLAIN},
    {"queue", "queue", CELL_PLAIN},
    {"job", "job", CELL_OPTIONAL},
    {"state", "state", CELL_PLAIN},
    {"total", "total", CELL_PLAIN},
    {"pending", "pending", CELL_PLAIN},
    {"done", "done", CELL_PLAIN},
    {"failed", "failed", CELL_PLAIN},
    {"cancelled", "cancelled", CELL_PLAIN},
    {"lost", "lost", CELL_PLAIN},
    {"created_at", "created_ms", CELL_TIME},
    {"duration", "duration_ms", CELL_DURATION},
    {0},
};

json_t *batch_view(const char *queue, const struct batch_status *batch, size_t max_text_bytes)
{
    return JSON_OBJECT_OF(
        {"queue", json_c_text(queue)}, {"id", json_text(batch->id)},
        {"job", json_text(utf8_head(batch->job, max_text_bytes))},
        {"state", json_text(batch->state)}, {"created_ms", json_count(batch->created_ms)},
        {"ended_ms", json_count(batch->ended_ms)}, {"total", json_count(batch->total)},
        {"pending", json_count(batch->pending)}, {"done", json_count(batch->done)},
        {"failed", json_count(batch->failed)}, {"cancelled", json_count(batch->cancelled)},
        {"lost", json_count(batch->lost)}, {"was_cut", json_boolean(batch->was_cut)});
}

json_t *batch_row(const char *queue, const struct batch_status *batch)
{
    int64_t end_ms = batch->ended_ms < 0 ? batch->now_ms : batch->ended_ms;
    return JSON_SET(batch_view(queue, batch, SIZE_MAX),
                    {"duration_ms", json_count(end_ms - batch->created_ms)});
}
