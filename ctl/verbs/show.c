/* show: one failed job, with every attempt. */
#include "base/clock.h"
#include "base/text.h"
#include "core/report/app_failed.h"
#include "ctl/verbs/id_search.h"
#include "ctl/views/failed_job.h"

enum {
    PAYLOAD_PREVIEW_BYTES = 2000
};

/* Fills a bool. */
static const struct option_table show_options = {
    "What to show:", ONE_OPTION("payload", NULL, option_switch, 0, "Only the raw payload")};

static void add_json(struct buffer *out, const struct failed_record *record)
{
    static const struct column columns[] = {
        {"id", "id", CELL_PLAIN},
        {"queue", "queue", CELL_PLAIN},
        {"job", "job", CELL_PLAIN},
        {"reason", "reason", CELL_PLAIN},
        {"failed_at", "failed_at_ms", CELL_TIME},
        {"attempts", "attempts", CELL_PLAIN},
        {"exception", "exception", CELL_PLAIN},
        {"payload", "payload", CELL_PLAIN},
        {0},
    };

    json_t *shown = columns_select(columns, failed_job_details(record, SIZE_MAX));

    if (record->exception.size == 0)
        json_object_del(shown, "exception");
    json_write_line(out, shown);
}

static void add_line(struct buffer *out, const char *label, struct span text)
{
    buffer_add(out, span_of(label));
    text_add_printable(out, text);
    buffer_add_byte(out, '\n');
}

static void add_quoted(struct buffer *out, struct span text)
{
    for (struct span line; text.size > 0 && span_split(&text, '\n', &line);)
        add_line(out, "  | ", line);
}

static void add_attempt(struct buffer *out, const json_t *attempt)
{
    json_t *duration = json_object_get(attempt, "duration");

    buffer_printf(out, "\nAttempt %lld on ",
                  json_integer_value(json_object_get(attempt, "attempt")));
    text_add_printable(out, json_get_text(attempt, "host"));
    if (json_is_number(duration))
        buffer_printf(out, ", after %.15gs", json_number_value(duration));
    add_line(out, ": ", json_get_text(attempt, "cause"));
    add_quoted(out, json_get_text(attempt, "output"));
}

static void add_text(struct buffer *out, const struct failed_record *record)
{
    json_t *details = failed_job_details(record, PAYLOAD_PREVIEW_BYTES);
    const json_t *attempts = json_object_get(details, "attempts");

    add_line(out, "Id       ", record->id);
    add_line(out, "Queue    ", span_of(record->queue->name));
    add_line(out, "Job      ", json_get_text(details, "job"));
    add_line(out, "Reason   ", json_get_text(details, "reason"));
    buffer_add(out, SPAN("Failed   "));
    clock_add_timestamp(out, record->failed_at_ms);
    add_line(out, "\nPayload  ", json_get_text(details, "payload"));
    if (record->payload.size > PAYLOAD_PREVIEW_BYTES)
        buffer_printf(out, "         (cut; --payload prints all %zu bytes)\n",
                      record->payload.size);

    for (size_t i = 0; i < json_array_size(attempts); i++)
        add_attempt(out, json_array_get(attempts, i));
    add_quoted(out, record->exception);
    json_decref(details);
}

static void print_record(void *owner, const struct failed_record *record)
{
    const struct invocation *call = owner;
    const bool *prints_payload = call->settings;
    struct buffer out = {0};

    if (*prints_payload) {
        output_write(record->payload);
        return;
    }
    (call->is_json ? add_json : add_text)(&out, record);
    output_write(buffer_span(&out));
    buffer_free(&out);
}

static int show_from_redis(void *call, const struct store_queue *queue, struct sought_id *sought,
                           UNUSED size_t count, struct error *error)
{
    int found = failed_read(queue, span_of(sought->id), print_record, call, error);

    sought->is_found = found > 0;
    return found < 0 ? -1 : 0;
}

struct search {
    const struct invocation *call;
    int found;
};

static enum failed_choice show_from_app(void *owner, const struct failed_record *record)
{
    struct search *search = owner;

    print_record((void *)search->call, record);
    search->found = 1;
    return FAILED_STOP;
}

static int run_show(const struct invocation *call, struct error *error)
{
    struct search search = {call,
                            look_up_operand(call, ID_FAILED, show_from_redis, (void *)call, error)};
    const struct app_failed_scope scope = {call->queues, call->operands, .wants_payloads = true};
    struct failed_walk walk = {.choose = show_from_app, .owner = &search};

    if (search.found < 0 ||
        (search.found == 0 && app_failed_walk(call->store, &scope, &walk, error) < 0))
        return -1;
    if (search.found == 0)
        return fail(error, EX_CHECK_FAILED,
                    "no failed job has the id %s: `queue-ctl jobs --text=ID` looks for it among "
                    "the waiting and running ones",
                    *call->operands);
    return 0;
}

const struct verb verb_show = {
    .syntax.name = "show",
    .syntax.summary = "Show a failed job and its attempts",
    .syntax.operands = "ID",
    .syntax.least_operands = 1,
    .syntax.max_operands = 1,
    .syntax.tables = {&show_options},
    .settings = &(bool){false},
    .shared_flags = TAKES_QUEUE | TAKES_JSON,
    .run = run_show,
};
