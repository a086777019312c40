#pragma once

#include "base/buffer.h"

#define NEVER INT64_MAX

/* For local deadlines and durations. */
int64_t monotonic_ms(void);
int64_t monotonic_us(void);

int64_t unix_ms(void);

/* Adds local time as 2027-03-27T02:30:00.250+01:00. */
void clock_add_timestamp(struct buffer *out, int64_t ms);

static inline int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}
