/* A point in time, as people type it. */
#pragma once

#include "base/error.h"
#include "base/span.h"

/*
 * Unix seconds, a date with an optional time and zone (2027-03-27 14:30, 2027-03-27T14:30:00Z,
 * "27 Mar 2027 2:30pm"), or a time alone for its next occurrence. Without a zone it is local.
 */
int moment_parse(const char *text, int64_t now_ms, int64_t *ms, struct error *error);

/* A time alone (14:30, 14:30:15, "2:30 pm"), as seconds since midnight. */
int time_of_day_parse(struct span text, int64_t *second, struct error *error);
