#pragma once

#include "dispatch/csv/csv_reader.h"

/* The part of the input that one job is made from. */
struct item {
    struct span text;   /* a line, or all of --data; absent for a row */
    struct csv_row row; /* zeroed for text */
    int64_t number;     /* from 1 */
};
