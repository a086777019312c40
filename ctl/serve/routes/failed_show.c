/* Routes for one failed job. */
#include "ctl/serve/routes/routes.h"
#include "ctl/views/failed_job.h"

enum {
    SHOWN_PAYLOAD_BYTES = 64 << 10
};

static void add_record(void *owner, const struct failed_record *record)
{
    static const struct column columns[] = {
        {"job", "job", CELL_PLAIN},
        {"reason", "reason", CELL_PLAIN},
        {"failed_at_ms", "failed_at_ms", CELL_PLAIN},
        {"payload", "payload", CELL_PLAIN},
        {"payload_bytes", "payload_bytes", CELL_PLAIN},
        {"is_cut", "is_cut", CELL_PLAIN},
        {"attempts", "attempts", CELL_PLAIN},
        {0},
    };

    struct exchange *exchange = owner;

    json_decref(exchange->reply);
    exchange->reply = columns_select(columns, failed_job_details(record, SHOWN_PAYLOAD_BYTES));
}

static void add_payload(void *owner, const struct failed_record *record)
{
    buffer_add(((struct exchange *)owner)->out, record->payload);
}

static int read_record(struct exchange *exchange,
                       void (*add)(void *owner, const struct failed_record *record),
                       struct error *error)
{
    const char *id = exchange_needed_text(exchange, "id", error);
    int found = id ? failed_read(exchange->queue, span_of(id), add, exchange, error) : -1;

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
