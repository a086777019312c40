#include "proto/search/searchable.h"

#include "proto/json/scan.h"
#include "proto/json/value.h"
#include "proto/search/tags.h"

#include <ctype.h>

static void add_value(struct buffer *out, struct span text)
{
    buffer_add(out, text);
    buffer_add_byte(out, '\0');
}

/* Takes what precedes the first of the `ends`, and that byte too. */
static struct span take_until(struct span *rest, const char *ends)
{
    size_t size = 0;

    while (size < rest->size && !strchr(ends, rest->data[size]))
        size++;
    struct span taken = span_head(*rest, size);
    *rest = span_after(*rest, size + (size < rest->size));
    return taken;
}

/* Takes 5:"hello" and the byte after it. Absent if that is not there. */
static struct span take_php_string(struct span *rest)
{
    int64_t size;

    if (!span_to_count(take_until(rest, ":"), &size) || (size_t)size + 3 > rest->size)
        return NO_SPAN;
    struct span text = {rest->data + 1, (size_t)size};
    *rest = span_after(*rest, text.size + 3);
    return text;
}

/*
 * Adds the values and classes in the output of PHP's serialize, where keys and values take turns.
 * From anything that it does not know, it adds all the rest.
 */
static void add_php_values(struct buffer *out, struct span rest)
{
    for (bool is_key = false; rest.size >= 2;) {
        char kind = *rest.data;
        struct span after = span_after(rest, kind == '}' ? 1 : 2), value = SPAN("");

        if (kind == 's' || kind == 'E' || kind == 'O')
            value = take_php_string(&after);
        else if (kind == 'i' || kind == 'd')
            value = take_until(&after, ";");
        else if (kind == 'b' || kind == 'r' || kind == 'R')
            take_until(&after, ";");
        else if (kind != 'N' && kind != 'a' && kind != '}')
            break;
        if (!value.data)
            break;
        if (kind == 'O' || kind == 'a')
            take_until(&after, "{");
        if (!is_key)
            add_value(out, value);
        is_key = !is_key || kind == '}';
        rest = after;
    }
    add_value(out, rest);
}

static void add_string(struct buffer *out, struct span escaped)
{
    struct buffer serialized = {0};

    if (!span_starts_with(escaped, SPAN("O:"))) {
        value_add_unescaped(out, escaped);
        buffer_add_byte(out, '\0');
        return;
    }
    value_add_unescaped(&serialized, escaped);
    add_php_values(out, buffer_span(&serialized));
    buffer_free(&serialized);
}

/* The inside of the string that starts the valid JSON. */
static struct span first_string(struct span json)
{
    size_t end = 1;

    while (json.data[end] != '"')
        end += json.data[end] == '\\' ? 2 : 1;
    return (struct span){json.data + 1, end - 1};
}

void searchable_add_values(struct buffer *out, struct span json)
{
    while (json.size > 0) {
        if (*json.data == '"') {
            struct span string = first_string(json);

            json = span_trim(span_after(json, string.size + 2));
            if (!span_starts_with(json, SPAN(":")))
                add_string(out, string);
        } else if (*json.data == '-' || isdigit((unsigned char)*json.data)) {
            add_value(out, take_until(&json, ",]}"));
        } else {
            json = span_after(json, 1);
        }
    }
}

/* Beside its data, a job's numbers are settings and times, and these strings are bookkeeping. */
static bool is_from_sender(const struct payload *payload, struct span value)
{
    const struct span others[] = {payload->uuid,    payload->id,   payload->job,
                                  payload->lease,   payload->tags, payload->display_name,
                                  payload->backoff, payload->flow, payload->attempts};

    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (value.data == others[i].data)
            return false;
    return value.data == payload->data.data || value_is_string(value) || value_is_container(value);
}

static bool add_tag(void *out, struct span tag)
{
    add_value(out, tag);
    return false;
}

void searchable_add_payload(struct buffer *out, const struct payload *payload)
{
    struct scanner scanner = scan_object(payload->text);

    buffer_room(out, payload->text.size);
    for (struct json_member member; scan_next(&scanner, &member);)
        if (is_from_sender(payload, member.value))
            searchable_add_values(out, member.value);
    if (scanner.problem) {
        add_value(out, payload->text);
        return;
    }
    add_string(out, payload_name(payload));
    tags_visit(payload, add_tag, out);
}
