#include "proto/done_chunk.h"

#include "base/clock.h"
#include "base/text.h"
#include "proto/job/flow.h"
#include "proto/json/value.h"
#include "proto/search/tags.h"

enum {
    MAX_LABEL_BYTES = 256
};

/* Control characters become spaces, so that none is taken for a separator. */
static void add_label(struct buffer *out, struct span text)
{
    size_t start = out->size + 1;

    buffer_add_byte(out, '\t');
    buffer_add(out, utf8_head(text, MAX_LABEL_BYTES));
    for (char *at = out->data + start, *end = out->data + out->size; at < end; at++)
        *at = (char)((unsigned char)*at < ' ' ? ' ' : *at);
}

static void add_member(struct buffer *out, struct span value)
{
    if (!value_is_string(value)) {
        buffer_add_byte(out, '\t');
        return;
    }
    struct buffer text = {0};
    value_add_unescaped(&text, value_unquoted(value));
    add_label(out, buffer_span(&text));
    buffer_free(&text);
}

static void add_labels(struct buffer *out, struct span name, struct span group,
                       const struct payload *payload)
{
    add_label(out, name);
    add_member(out, payload->flow.data ? flow_parse(payload->flow).members[FLOW_BATCH] : NO_SPAN);
    if (group.data)
        add_label(out, group);
    else
        add_member(out, payload->group);
    buffer_add_byte(out, '\t');

    size_t without_tags = out->size;
    if (tags_add_json(out, payload) == 0)
        out->size = without_tags;
}

/* Writes a tab and the number so that they end at `end`, and returns where they start. */
static char *put_number_before(char *end, int64_t number)
{
    if (number >= 0) {
        uint64_t rest = (uint64_t)number;
        do
            *--end = (char)('0' + rest % 10);
        while ((rest /= 10) > 0);
    }
    *--end = '\t';
    return end;
}

/* In one piece, as this runs for every job. */
static void add_times(struct buffer *out, struct done_times times, int64_t first_ended_ms)
{
    char text[4 * sizeof "9223372036854775807"];
    char *end = text + sizeof text;
    char *start = put_number_before(end, times.attempts);

    start = put_number_before(start, times.wait_ms);
    start = put_number_before(start, times.run_ms);
    start = put_number_before(start, larger(0, times.ended_ms - first_ended_ms));
    buffer_add(out, span_between(start, end));
}

/* For a line with no label but its name: each of the other three is a bare tab. */
static struct span last_name(const struct done_chunk *chunk)
{
    return span_head(span_after(buffer_span(&chunk->last_labels), 1), chunk->last_labels.size - 4);
}

bool done_chunk_add(struct done_chunk *chunk, struct span id, struct span name, struct span group,
                    const struct payload *payload, struct done_times times)
{
    struct buffer *out = &chunk->text;
    size_t old_size = out->size;

    if (old_size == 0)
        chunk->first_ended_ms = times.ended_ms;
    buffer_add_byte(out, '\n');
    buffer_add(out, id);
    add_times(out, times, chunk->first_ended_ms);

    bool has_only_name =
        !group.data && !payload->group.size && !payload->flow.data && !tags_may_exist(payload);
    if (old_size == 0 || !has_only_name || !chunk->has_only_name ||
        !span_equals(name, last_name(chunk))) {
        struct buffer labels = chunk->labels;

        labels.size = 0;
        add_labels(&labels, name, group, payload);
        if (old_size == 0 || !span_equals(buffer_span(&labels), buffer_span(&chunk->last_labels)))
            buffer_add(out, buffer_span(&labels));
        chunk->labels = chunk->last_labels;
        chunk->last_labels = labels;
        chunk->has_only_name = has_only_name;
    }
    if (old_size > 0 && out->size > DONE_CHUNK_BYTES) {
        out->size = old_size;
        return false;
    }
    return true;
}

void done_chunk_clear(struct done_chunk *chunk)
{
    buffer_clear(&chunk->text);
}

void done_chunk_free(struct done_chunk *chunk)
{
    buffer_free(&chunk->text);
    buffer_free(&chunk->labels);
    buffer_free(&chunk->last_labels);
}

void done_chunk_add_needle(struct buffer *out, struct span id)
{
    buffer_printf(out, "\n%.*s\t", SPAN_ARGS(id));
}

static struct span take_field(struct span *line)
{
    struct span field;
    return span_split(line, '\t', &field) ? field : SPAN("");
}

static int64_t take_number(struct span *line)
{
    int64_t number;
    return span_to_count(take_field(line), &number) ? number : -1;
}

/* `entry` holds the line before. */
static void parse_line(struct done_entry *entry, struct span line, int64_t first_ended_ms)
{
    entry->id = take_field(&line);
    entry->times.ended_ms = first_ended_ms + larger(0, take_number(&line));
    entry->times.run_ms = take_number(&line);
    entry->times.wait_ms = take_number(&line);
    entry->times.attempts = take_number(&line);
    if (line.size == 0)
        return;
    entry->name = take_field(&line);
    entry->batch = take_field(&line);
    entry->group = take_field(&line);
    entry->tags = take_field(&line);
}

struct done_entry *done_chunk_parse(struct span text, int64_t first_ended_ms, size_t *count)
{
    struct done_entry entry = {0};
    size_t line_count = 1;
    struct span line;

    for (size_t i = 0; i < text.size; i++)
        line_count += text.data[i] == '\n';

    struct done_entry *entries = allocate(line_count, sizeof *entries);
    for (*count = 0; span_split(&text, '\n', &line);) {
        if (line.size > 0) {
            parse_line(&entry, line, first_ended_ms);
            entries[(*count)++] = entry;
        }
    }
    return entries;
}
