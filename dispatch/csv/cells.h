/* Cuts lines into the cells of a row, with libcsv. */
#pragma once

#include "base/buffer.h"
#include "dispatch/csv/libcsv.h"

enum {
    MAX_COLUMNS = 16384 /* as in a spreadsheet */
};

struct cells {
    struct csv_parser parser;
    struct buffer text;  /* of all the cells */
    struct buffer spans; /* a struct span for each */
    size_t count;
    size_t line_bytes; /* taken for this row */
    bool is_whole;
};

/* libcsv must be loaded. Release with cells_free, which also takes a zeroed one. */
void cells_init(struct cells *cells, char delimiter, bool trims_spaces);
void cells_free(struct cells *cells);

/*
 * Takes a line with no CR or LF. The row `is_whole` unless a quoted cell goes on, and the next line
 * after a whole row starts a new one.
 */
int cells_take_line(struct cells *cells, struct span line, struct error *error);

/* Those of a whole row, good until the next line. */
static inline const struct span *cells_of(const struct cells *cells)
{
    return (const struct span *)cells->spans.data;
}
