#include "proto/record.h"

#include "base/text.h"
#include "proto/handler/kept_output.h"
#include "proto/job/command.h"
#include "proto/json/json.h"
#include "proto/json/scan.h"
#include "proto/json/value.h"

/* At most `max_bytes` of the text, and then `suffix`. */
static json_t *head_with(struct span text, size_t max_bytes, const char *suffix)
{
    struct buffer joined = {0};

    buffer_add(&joined, utf8_head(text, max_bytes));
    buffer_add(&joined, span_of(suffix));
    json_t *string = json_text(buffer_span(&joined));
    buffer_free(&joined);
    return string;
}

static json_t *bounded(struct span text)
{
    return head_with(text, RECORD_TEXT_BYTES, text.size > RECORD_TEXT_BYTES ? "..." : "");
}

void record_add_attempt(struct buffer *out, const struct attempt_record *attempt)
{
    bool is_cut = attempt->output.size > KEPT_OUTPUT_BYTES;

    json_write_line(
        out,
        JSON_OBJECT_OF(
            {"attempt", json_integer(attempt->number)}, {"cause", bounded(attempt->cause)},
            {"host", bounded(attempt->host)}, {"duration", json_seconds(attempt->duration_ms)},
            {"ended_at", json_seconds(attempt->ended_ms)},
            {"output", json_text(utf8_tail(attempt->output, KEPT_OUTPUT_BYTES))},
            {"is_output_cut", is_cut ? json_true() : NULL},
            {"error", is_cut ? json_text(utf8_head(attempt->error, RECORD_TEXT_BYTES)) : NULL}));
}

/* Leaves out the middle, as a file's name tends to come last. */
static void add_abridged(struct buffer *out, struct span text)
{
    if (text.size > RECORD_PREVIEW_BYTES) {
        text_add_printable(out, utf8_head(text, RECORD_PREVIEW_BYTES / 2));
        buffer_add(out, SPAN("..."));
        text = utf8_tail(text, RECORD_PREVIEW_BYTES / 2);
    }
    text_add_printable(out, text);
}

void record_add_preview(struct buffer *out, struct span job, struct span data)
{
    struct command command = {0};
    struct buffer words = {0};

    if (!value_is_set(data) || span_equals(data, SPAN("{}")) ||
        scan_member(data, SPAN("commandName")).data)
        return;
    if (span_equals(job, SPAN(COMMAND_JOB)) && !command_parse(data, &command)) {
        for (char **word = command.argv; *word; word++)
            buffer_printf(&words, "%s%s", *word, word[1] ? " " : "");
        data = buffer_span(&words);
    }
    add_abridged(out, data);
    buffer_free(&words);
    command_free(&command);
}

void record_add_summary(struct buffer *out, struct span job, struct span data, struct span reason)
{
    struct buffer preview = {0};

    record_add_preview(&preview, job, data);
    json_write(out, JSON_OBJECT_OF({"job", bounded(job)}, {"reason", bounded(reason)},
                                   {"data", json_text(buffer_span(&preview))}));
    buffer_free(&preview);
}

void record_add_brief_summary(struct buffer *out, struct span job, struct span reason)
{
    json_t *brief = head_with(reason, RECORD_BRIEF_BYTES, " [details dropped: Redis was full]");
    json_write(out, JSON_OBJECT_OF({"job", bounded(job)}, {"reason", brief}));
}
