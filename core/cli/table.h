/* Rows on stdout: aligned for people, or as JSON Lines. Cells stay text in both. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct table;

/* `columns` are the JSON names, and end in NULL. The headings are those in capitals. */
struct table *table_new(const char *const *columns, bool is_json);

/* Each fills the next cell; a row ends with its last. An absent span is null, shown as "-". */
void table_text(struct table *table, struct span text);
void table_integer(struct table *table, int64_t number);
void table_rate(struct table *table, double rate); /* to two decimals */
void table_flag(struct table *table, bool is_set);
void table_time(struct table *table, int64_t unix_time_ms); /* null if negative, like the next */
void table_duration(struct table *table, int64_t ms);       /* seconds in JSON */

/* Prints what is left and frees the table. With no rows, people are told `if_empty` instead. */
void table_finish(struct table *table, const char *if_empty);

/* Writes to stdout. A failure shows in output_check. */
void output_write(struct span bytes);

/* Flushes stdout. A reader that has left is no failure. */
int output_check(struct error *error);
