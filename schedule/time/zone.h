/* A time zone as its changes of offset, learnt from the C library as they are needed. */
#pragma once

#include "base/clock.h"
#include "base/error.h"

#define UTC_ZONE "UTC"
#define LOCAL_ZONE "local" /* the host's own */

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR,
};

struct zone;

/*
 * The zone of this name in `zones`, a list that starts as NULL and to which it is added if need be.
 * A NULL name is the host's own zone. Returns NULL if there is no such zone.
 */
struct zone *zone_find(struct zone **zones, const char *name, struct error *error);
void zones_free(struct zone *zones);

const char *zone_name(const struct zone *zone);

/* Times are Unix seconds, and offsets are seconds east of UTC. */
int64_t zone_offset(struct zone *zone, int64_t time);

/* The first time in (after, until] that has another offset than the second before; or NEVER. */
int64_t zone_next_change(struct zone *zone, int64_t after, int64_t until);

/* Adds 2027-03-27T02:30:00+01:00. */
void zone_add_time(struct buffer *out, struct zone *zone, int64_t time);

/* Reads a time as moment_parse does, but in this zone. */
int zone_parse_time(const struct zone *zone, const char *text, int64_t *time, struct error *error);
