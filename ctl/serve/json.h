/* Writes a JSON document from start to end. `name` is NULL for an element, and for the whole. */
#pragma once

#include "base/buffer.h"

void json_open(struct buffer *out, const char *name, char bracket);
void json_close(struct buffer *out, char bracket);

/* Writes all but the value, for one that comes from elsewhere. */
void json_begin(struct buffer *out, const char *name);

void json_add_text(struct buffer *out, const char *name, struct span text); /* any bytes */
void json_add_count(struct buffer *out, const char *name, int64_t count);   /* null if negative */
void json_add_real(struct buffer *out, const char *name, double real);      /* likewise */
void json_add_flag(struct buffer *out, const char *name, bool flag);
