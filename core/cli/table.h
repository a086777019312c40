/* Rows on stdout: aligned for people, or as JSON Lines. Cells stay text in both. */
#pragma once

#include "base/error.h"
#include "proto/json/json.h"

enum cell_format {
    CELL_PLAIN,    /* a text, an integer or a boolean; null shows as "-" */
    CELL_OPTIONAL, /* the same, but an empty text counts as null */
    CELL_TIME,     /* from Unix milliseconds */
    CELL_DURATION, /* from milliseconds; seconds in JSON */
    CELL_SIZE,     /* from bytes */
    CELL_RATE,     /* to two decimals */
};

/* A list of columns ends in a zeroed one. */
struct column {
    const char *name;   /* in JSON; the heading is this in capitals */
    const char *member; /* of the row, which holds the value */
    enum cell_format format;
};

/* `columns` must last as long as the table. */
struct table *table_new(const struct column *columns, bool is_json);

/* Takes over a JSON object, and shows those of its members that the columns name. */
void table_add(struct table *table, json_t *row);

/* Takes over a row, and returns the object that a table in JSON prints for it. */
json_t *columns_select(const struct column *columns, json_t *row);

/* Prints what is left and frees the table. With no rows, people are told `if_empty` instead. */
void table_finish(struct table *table, const char *if_empty);

/* Writes to stdout. A failure shows in output_check. */
void output_write(struct span bytes);

/* Writes a line of JSON there, and releases the value. */
void output_json(json_t *value);

/* Flushes stdout. A reader that has left is no failure. */
int output_check(struct error *error);
