/* Single JSON values as text: reading those that the scanner has passed, and writing strings. */
#pragma once

#include "base/buffer.h"

static inline bool value_is_string(struct span value)
{
    return value.size >= 2 && value.data[0] == '"';
}

static inline bool value_is_container(struct span value)
{
    return value.size > 0 && (value.data[0] == '{' || value.data[0] == '[');
}

/* Whether a member is there and is not null. */
static inline bool value_is_set(struct span value)
{
    return value.size > 0 && value.data[0] != 'n';
}

/* A string between its quotes, still escaped; any other value as it is. */
static inline struct span value_unquoted(struct span value)
{
    return value_is_string(value) ? (struct span){value.data + 1, value.size - 2} : value;
}

/* Adds the text that the inside of a valid JSON string stands for. */
void value_add_unescaped(struct buffer *out, struct span escaped);

/* Adds `text` as a JSON string. Invalid UTF-8 becomes U+FFFD. */
void value_add_string(struct buffer *out, struct span text);

/* Turns the line breaks of the valid JSON from `start` on, all white space, into spaces. */
void value_join_lines(struct buffer *buffer, size_t start);
