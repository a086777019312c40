#include "proto/json.h"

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

json_t *json_text(struct span text)
{
    json_t *string = json_stringn(text.data ? text.data : "", text.size);
    struct buffer valid = {0};

    if (string)
        return string;
    while (text.size > 0) {
        size_t size = utf8_character_size(text);
        buffer_add(&valid, size > 0 ? span_head(text, size) : SPAN("\ufffd"));
        text = span_after(text, size > 0 ? size : 1);
    }
    string = json_stringn(valid.data, valid.size);
    buffer_free(&valid);
    return string;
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

static int add_bytes(const char *bytes, size_t size, void *out)
{
    buffer_add(out, (struct span){bytes, size});
    return 0;
}

void json_write(struct buffer *out, json_t *value)
{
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
