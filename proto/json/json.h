/*
 * What jansson needs to fit this project: spans, buffers, and texts that may not be UTF-8.
 *
 * A job's payload never passes through here, because jansson would change its numbers and escapes;
 * scan.h reads those.
 */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

struct json_field {
    const char *name;
    json_t *value; /* the object takes it over; NULL leaves the member out */
};

/* A new object, as in JSON_OBJECT_OF({"id", json_text(id)}, {"size", json_count(size)}). */
#define JSON_OBJECT_OF(...) JSON_SET(json_object(), __VA_ARGS__)

/* Sets members of an object, and returns it. */
#define JSON_SET(object, ...)                                                                      \
    json_set_fields(object, (const struct json_field[]){__VA_ARGS__, {NULL, NULL}})
json_t *json_set_fields(json_t *object, const struct json_field *fields);

/* Each returns a new reference. None fails. */
json_t *json_text(struct span text);         /* any bytes */
json_t *json_c_text(const char *text);       /* likewise */
json_t *json_text_or_null(struct span text); /* null if the span is absent */
json_t *json_count(int64_t count);           /* null if negative, like the next two */
json_t *json_seconds(int64_t ms);            /* 1500 prints as 1.5, and 2000 as 2 */
json_t *json_timestamp(int64_t unix_time_ms);

/* Adds `value` and releases it. Bytes that are not UTF-8 become U+FFFD. */
void json_write(struct buffer *out, json_t *value);
void json_write_line(struct buffer *out, json_t *value);

/* Returns NULL unless `text` is one object or array. Release it with json_decref. */
json_t *json_parse(struct span text);

/* The bytes of a string, which last as long as it does. Absent for NULL or any other value. */
struct span json_span(const json_t *string);

/* A member of `object`, which may be NULL. Empty, or -1, if it has none of that type. */
struct span json_get_text(const json_t *object, const char *name);
int64_t json_get_count(const json_t *object, const char *name);
