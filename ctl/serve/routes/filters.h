/* The parameters that all lists of jobs share. */
#pragma once

#include "core/store/queue/jobs/filter.h"
#include "ctl/serve/exchange.h"

struct job_filter exchange_filter(const struct exchange *exchange);

/* Reads "cursor", and gives the walk one slice of time. */
int exchange_cursor(const struct exchange *exchange, struct job_cursor *cursor,
                    struct error *error);

/* Sets the reply's "cursor", which is null at the end, and "read". */
void exchange_add_cursor(const struct exchange *exchange, const struct job_cursor *cursor);
