/* Signs that a header is really a title, although it has as many cells as the rows. */
#pragma once

#include "dispatch/csv/cells.h"

enum {
    TITLE_SIGNS_ENOUGH = 2 /* as real tables often show one */
};

/* Whether it could be the real header: each cell is made of words, and unlike the one before. */
bool title_row_is_names(const struct cells *row);

/* Whether it has a year, a colon or a sentence. */
bool title_has_wording(const struct cells *header);

/* Whether it has a number or an address, as a row below one of names would. */
bool title_row_has_data(const struct cells *row);
