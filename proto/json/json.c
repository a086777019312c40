#include "proto/json/json.h"

#include "base/clock.h"
#include "base/text.h"

#include <stdlib.h>

/* Fifteen digits hold a Unix time to the millisecond, and print 0.1 without a rounding error. */
enum {
    WRITE_FLAGS = JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)
};

static void *allocate_or_exit(size_t size)
{
    return allocated(malloc(size));
}

/* Otherwise jansson, when out of memory, would leave members out. */
__attribute__((constructor)) static void set_allocator(void)
{
    json_set_alloc_funcs(allocate_or_exit, free);
}

json_t *json_set_fields(json_t *object, const struct json_field *fields)
{
    for (; fields->name; fields++)
        if (fields->value)
            json_object_set_new(object, fields->name, fields->value);
    return object;
}

/* The bytes stay as they are until json_write, so that a table for people can show them. */
json_t *json_text(struct span text)
{
    return json_stringn_nocheck(text.data ? text.data : "", text.size);
}

json_t *json_c_text(const char *text)
{
    return json_text(span_of(text));
}

json_t *json_text_or_null(struct span text)
{
    return text.data ? json_text(text) : json_null();
}

json_t *json_count(int64_t count)
{
    return count < 0 ? json_null() : json_integer(count);
}

json_t *json_seconds(int64_t ms)
{
    if (ms < 0)
        return json_null();
    return ms % 1000 == 0 ? json_integer(ms / 1000) : json_real((double)ms / 1000);
}

json_t *json_timestamp(int64_t unix_time_ms)
{
    struct buffer stamp = {0};

    if (unix_time_ms < 0)
        return json_null();
    clock_add_timestamp(&stamp, unix_time_ms);
    json_t *string = json_text(buffer_span(&stamp));
    buffer_free(&stamp);
    return string;
}

static void replace_bad_bytes(json_t *string)
{
    struct buffer valid = {0};

    for (struct span rest = json_span(string); rest.size > 0;) {
        size_t size = utf8_character_size(rest);
        buffer_add(&valid, size > 0 ? span_head(rest, size) : SPAN("\ufffd"));
        rest = span_after(rest, size > 0 ? size : 1);
    }
    json_string_setn_nocheck(string, valid.data, valid.size);
    buffer_free(&valid);
}

/* NOLINTNEXTLINE(misc-no-recursion): jansson bounds the depth of what it parses */
static void make_utf8(json_t *value)
{
    if (!utf8_is_valid(json_span(value)))
        replace_bad_bytes(value);
    for (size_t i = 0; i < json_array_size(value); i++)
        make_utf8(json_array_get(value, i));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        make_utf8(json_object_iter_value(at));
}

static int add_bytes(const char *bytes, size_t size, void *out)
{
    buffer_add(out, (struct span){bytes, size});
    return 0;
}

void json_write(struct buffer *out, json_t *value)
{
    make_utf8(value);
    /* Only a mistake in a call of json_pack leaves no value. */
    if (json_dump_callback(value, add_bytes, out, WRITE_FLAGS) < 0)
        abort();
    json_decref(value);
}

void json_write_line(struct buffer *out, json_t *value)
{
    json_write(out, value);
    buffer_add_byte(out, '\n');
}

json_t *json_parse(struct span text)
{
    return json_loadb(text.data, text.size, JSON_ALLOW_NUL, NULL);
}

struct span json_span(const json_t *string)
{
    return (struct span){json_string_value(string), json_string_length(string)};
}

struct span json_get_text(const json_t *object, const char *name)
{
    struct span text = json_span(json_object_get(object, name));
    return text.data ? text : SPAN("");
}

int64_t json_get_count(const json_t *object, const char *name)
{
    const json_t *number = json_object_get(object, name);
    return json_is_integer(number) ? larger(-1, json_integer_value(number)) : -1;
}
