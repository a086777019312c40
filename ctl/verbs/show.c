/* show: one failed job, with every attempt. */
#include "base/clock.h"
#include "base/text.h"
#include "core/cli/table.h"
#include "core/report/app_failed.h"
#include "ctl/verbs/id_search.h"
#include "proto/scan.h"
#include "proto/value.h"

enum {
    PAYLOAD_PREVIEW_BYTES = 2000
};

struct show_settings {
    bool prints_payload;
};

static const struct option_table show_options = {
    "What to show:",
    (const struct option_spec[]){
        {"payload", NULL, option_switch, offsetof(struct show_settings, prints_payload),
         "Only the raw payload", 0},
        {0},
    },
};

static void add_json(struct buffer *out, const struct failed_record *record)
{
    buffer_add(out, SPAN("{\"id\":"));
    value_add_string(out, record->id);
    buffer_add(out, SPAN(",\"queue\":"));
    value_add_string(out, span_of(record->queue->name));
    buffer_add(out, SPAN(",\"job\":"));
    buffer_add(out, scan_member(record->summary, SPAN("job")));
    buffer_add(out, SPAN(",\"reason\":"));
    buffer_add(out, scan_member(record->summary, SPAN("reason")));
    buffer_add(out, SPAN(",\"failed_at\":\""));
    clock_add_timestamp(out, record->failed_at_ms);
    buffer_add(out, SPAN("\",\"attempts\":"));
    buffer_add(out, record->history);
    if (record->exception.size > 0) {
        buffer_add(out, SPAN(",\"exception\":"));
        value_add_string(out, record->exception);
    }
    buffer_add(out, SPAN(",\"payload\":"));
    value_add_string(out, record->payload);
    buffer_add(out, SPAN("}\n"));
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

static void add_attempt(struct buffer *out, struct span attempt, struct buffer *space)
{
    struct span duration = scan_member(attempt, SPAN("duration"));

    buffer_printf(out, "\nAttempt %.*s on ", SPAN_ARGS(scan_member(attempt, SPAN("attempt"))));
    text_add_printable(out, value_member_text(attempt, "host", space));
    if (value_is_set(duration))
        buffer_printf(out, ", after %.*ss", SPAN_ARGS(duration));
    add_line(out, ": ", value_member_text(attempt, "cause", space));
    add_quoted(out, value_member_text(attempt, "output", space));
}

static void add_text(struct buffer *out, const struct failed_record *record)
{
    struct buffer space = {0};
    struct json_member attempt;

    add_line(out, "Id       ", record->id);
    add_line(out, "Queue    ", span_of(record->queue->name));
    add_line(out, "Job      ", value_member_text(record->summary, "job", &space));
    add_line(out, "Reason   ", value_member_text(record->summary, "reason", &space));
    buffer_add(out, SPAN("Failed   "));
    clock_add_timestamp(out, record->failed_at_ms);
    add_line(out, "\nPayload  ", utf8_head(record->payload, PAYLOAD_PREVIEW_BYTES));
    if (record->payload.size > PAYLOAD_PREVIEW_BYTES)
        buffer_printf(out, "         (cut; --payload prints all %zu bytes)\n",
                      record->payload.size);

    for (struct scanner scanner = scan_array(record->history); scan_next(&scanner, &attempt);)
        add_attempt(out, attempt.value, &space);
    add_quoted(out, record->exception);
    buffer_free(&space);
}

static void print_record(void *owner, const struct failed_record *record)
{
    const struct invocation *call = owner;
    const struct show_settings *settings = call->settings;
    struct buffer out = {0};

    if (settings->prints_payload) {
        output_write(record->payload);
        return;
    }
    (call->is_json ? add_json : add_text)(&out, record);
    output_write(buffer_span(&out));
    buffer_free(&out);
}

static int show_ours(void *call, const struct store_queue *queue, struct sought_id *sought,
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

static enum failed_choice show_the_applications(void *owner, const struct failed_record *record)
{
    struct search *search = owner;

    print_record((void *)search->call, record);
    search->found = 1;
    return FAILED_STOP;
}

static int run_show(const struct invocation *call, struct error *error)
{
    struct search search = {call, look_up_operand(call, ID_FAILED, show_ours, (void *)call, error)};
    const struct app_failed_scope scope = {call->queues, call->operands, .wants_payloads = true};
    struct failed_walk walk = {.choose = show_the_applications, .owner = &search};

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
    .name = "show",
    .summary = "Show a failed job and its attempts",
    .operands = "ID",
    .least_operands = 1,
    .max_operands = 1,
    .options = OPTIONS(&show_options),
    .settings = &(struct show_settings){0},
    .shared_flags = TAKES_QUEUE | TAKES_JSON,
    .run = run_show,
};
