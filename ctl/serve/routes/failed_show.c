/* Routes for one failed job. */
#include "base/text.h"
#include "core/store/failed/failed.h"
#include "ctl/serve/exchange.h"
#include "proto/scan.h"
#include "proto/value.h"

enum {
    SHOWN_PAYLOAD_BYTES = 64 << 10
};

static void add_record(void *owner, const struct failed_record *record)
{
    struct buffer *out = owner, job = {0}, reason = {0};
    bool has_history =
        span_starts_with(record->history, SPAN("[")) && !scan_value(record->history, 2).problem;

    json_add_text(out, "job", value_member_text(record->summary, "job", &job));
    json_add_text(out, "reason", value_member_text(record->summary, "reason", &reason));
    json_add_count(out, "failed_at_ms", record->failed_at_ms);
    json_add_text(out, "payload", utf8_head(record->payload, SHOWN_PAYLOAD_BYTES));
    json_add_count(out, "payload_bytes", (int64_t)record->payload.size);
    json_add_flag(out, "is_cut", record->payload.size > SHOWN_PAYLOAD_BYTES);
    json_begin(out, "attempts");
    buffer_add(out, has_history ? record->history : SPAN("[]"));
    buffer_free(&job);
    buffer_free(&reason);
}

static void add_payload(void *owner, const struct failed_record *record)
{
    buffer_add(owner, record->payload);
}

static int read_record(struct exchange *exchange,
                       void (*add)(void *owner, const struct failed_record *record),
                       struct error *error)
{
    const char *id = exchange_needed_text(exchange, "id", error);
    int found = id ? failed_read(exchange->queue, span_of(id), add, exchange->out, error) : -1;

    if (found == 0)
        return fail(error, EX_CHECK_FAILED, "no failed job has the id %s", id);
    return found < 0 ? -1 : 0;
}

int answer_failure(struct exchange *exchange, struct error *error)
{
    return read_record(exchange, add_record, error);
}

int answer_payload(struct exchange *exchange, struct error *error)
{
    return read_record(exchange, add_payload, error);
}
