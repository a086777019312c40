/*
 * What jansson needs to fit this project: spans, buffers, and texts that may not be UTF-8.
 *
 * A job's payload never passes through here, because jansson would change its numbers and escapes;
 * scan.h reads those. `dispatch` uses nothing that calls jansson, so it starts without loading it.
 */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

/* Each returns a new reference, which json_pack's "o" takes over. None fails. */
json_t *json_text(struct span text);         /* bytes that are not UTF-8 become U+FFFD */
json_t *json_text_or_null(struct span text); /* null if the span is absent */
json_t *json_count(int64_t count);           /* null if negative, like the next two */
json_t *json_seconds(int64_t ms);            /* 1500 prints as 1.5, and 2000 as 2 */
json_t *json_timestamp(int64_t unix_time_ms);

/* Adds `value` without white space, and releases it. The second also ends the line. */
void json_write(struct buffer *out, json_t *value);
void json_write_line(struct buffer *out, json_t *value);

/* Returns NULL unless `text` is one object or array. Release it with json_decref. */
json_t *json_parse(struct span text);

/* The bytes of a string, which last as long as it does. Absent for NULL or any other value. */
struct span json_span(const json_t *string);

/* A member of `object`, which may be NULL. Empty, or -1, if it has none of that type. */
struct span json_get_text(const json_t *object, const char *name);
int64_t json_get_count(const json_t *object, const char *name);
