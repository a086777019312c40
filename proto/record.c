#include "proto/record.h"

#include "base/text.h"
#include "proto/command.h"
#include "proto/scan.h"
#include "proto/value.h"

static void add_bounded(struct buffer *out, struct span text)
{
    struct span kept = utf8_head(text, RECORD_TEXT_BYTES);

    buffer_add_byte(out, '"');
    value_add_escaped(out, kept);
    buffer_add(out, kept.size < text.size ? SPAN("...\"") : SPAN("\""));
}

void record_add_attempt(struct buffer *out, const struct attempt_record *attempt)
{
    buffer_add(out, SPAN("{\"attempt\":"));
    buffer_add_integer(out, attempt->number);
    buffer_add(out, SPAN(",\"cause\":"));
    add_bounded(out, attempt->cause);
    buffer_add(out, SPAN(",\"host\":"));
    add_bounded(out, attempt->host);
    buffer_add(out, SPAN(",\"duration\":"));
    if (attempt->duration_ms >= 0)
        buffer_add_thousandths(out, attempt->duration_ms);
    else
        buffer_add(out, SPAN("null"));
    buffer_add(out, SPAN(",\"ended_at\":"));
    buffer_add_thousandths(out, attempt->ended_ms);
    buffer_add(out, SPAN(",\"output\":"));
    value_add_string(out, utf8_tail(attempt->output, RECORD_OUTPUT_BYTES));
    buffer_add(out, SPAN("}\n"));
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
    buffer_add(out, SPAN("{\"job\":"));
    add_bounded(out, job);
    buffer_add(out, SPAN(",\"reason\":"));
    add_bounded(out, reason);
    buffer_add(out, SPAN(",\"data\":"));
    value_add_string(out, buffer_span(&preview));
    buffer_add_byte(out, '}');
    buffer_free(&preview);
}

void record_add_brief_summary(struct buffer *out, struct span job, struct span reason)
{
    buffer_add(out, SPAN("{\"job\":"));
    add_bounded(out, job);
    buffer_add(out, SPAN(",\"reason\":\""));
    value_add_escaped(out, utf8_head(reason, RECORD_BRIEF_BYTES));
    buffer_add(out, SPAN(" [details dropped: Redis was full]\"}"));
}

void record_keep_output(struct buffer *tail, struct span line)
{
    buffer_add(tail, utf8_tail(line, RECORD_OUTPUT_BYTES));
    buffer_add_byte(tail, '\n');
    if (tail->size > (size_t)2 * RECORD_OUTPUT_BYTES)
        buffer_drop(tail, tail->size - RECORD_OUTPUT_BYTES - 1);
}
