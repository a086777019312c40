/* UTF-8, and making anyone's bytes safe to show. */
#pragma once

#include "base/buffer.h"

/* The size of the well-formed UTF-8 character that starts `bytes` (not empty), or 0. */
size_t utf8_character_size(struct span bytes);

bool utf8_is_valid(struct span bytes);

/* At most `size` bytes from the start, or from the end, without cutting a character in two. */
struct span utf8_head(struct span bytes, size_t size);
struct span utf8_tail(struct span bytes, size_t size);

void utf8_add(struct buffer *out, uint32_t code_point);

/* Capital and small ASCII letters count as the same. */
bool text_equals_any_case(struct span a, struct span b);

/* Without a leading UTF-8 byte-order mark. */
struct span text_without_bom(struct span bytes);

/* Whether a file starts with the byte-order mark of UTF-16. */
bool text_is_utf16(struct span bytes);

/* Adds `bytes` for one line of a log or terminal: controls and bad UTF-8 become \n or \x1b. */
void text_add_printable(struct buffer *out, struct span bytes);

void text_add_hex(struct buffer *out, struct span bytes);

/* Adds the bytes that `hex` spells. False if it is not pairs of hex digits. */
bool text_add_unhexed(struct buffer *out, struct span hex);

/* 0 to 15, or -1. */
int hex_digit_value(char digit);
