/* Works out what stands between the cells of a CSV file. */
#pragma once

#include "base/span.h"

/* The last is so common in values that only a header can show it to be a delimiter. */
#define DELIMITERS ",;\t|"

enum {
    DELIMITER_COUNT = sizeof DELIMITERS - 1
};

/* What the lines of one row have outside quotes. Start with a zeroed one. */
struct delimiter_counts {
    size_t counts[DELIMITER_COUNT];
    size_t spaced_counts[DELIMITER_COUNT]; /* those with a space after them */
    bool is_open;                          /* a quoted cell goes on in the next line */
};

void delimiter_count(struct delimiter_counts *row, struct span line);

/*
 * Writes those that may be the file's into `found`, as a string. Where the header has several
 * kinds, the first row may settle it.
 */
void delimiter_choose(const struct delimiter_counts *header, struct span first_row,
                      char found[DELIMITER_COUNT + 1]);

/* Whether the header has a space after each delimiter, as people type them. */
bool delimiter_is_spaced(const struct delimiter_counts *header, char delimiter);

/* The one that a line such as Excel's `sep=;` names, or 0. */
char delimiter_of_sep_line(struct span line);

/* Whether a line has only delimiters and spaces, and empty quotes among them. */
bool delimiter_line_is_empty(struct span line);

/* "a comma", for one of DELIMITERS. */
const char *delimiter_name(char delimiter);
