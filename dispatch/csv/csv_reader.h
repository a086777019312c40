/* Turns the lines of a CSV file into rows with named cells. It does no I/O. */
#pragma once

#include "base/error.h"
#include "base/span.h"

struct csv_row {
    const struct span *names; /* UTF-8, like the cells. None is repeated, but some may be empty */
    const struct span *cells;
    size_t count;
};

/* libcsv must be loaded. With a delimiter of 0, the file shows it. Release with csv_reader_free. */
struct csv_reader *csv_reader_new(char delimiter);
void csv_reader_free(struct csv_reader *reader);

/*
 * Takes the next line, with no CR or LF. Returns 1 if that ends a row, which is good until the next
 * call; otherwise 0, or -1.
 */
int csv_reader_take(struct csv_reader *reader, struct span line, struct csv_row *row,
                    struct error *error);

/* Fails if the input has ended inside a row. */
int csv_reader_end(const struct csv_reader *reader, struct error *error);

/* The number of the line on which the last row, or what was refused, starts. */
int64_t csv_reader_line(const struct csv_reader *reader);
