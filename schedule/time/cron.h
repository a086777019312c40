/* Cron expressions, and the instants that they name. */
#pragma once

#include "base/buffer.h"
#include "schedule/time/zone.h"

/* Sets of values, a bit each. */
struct cron {
    uint64_t seconds;
    uint64_t minutes;
    uint64_t hours;
    uint64_t months;        /* from 1, like days */
    uint64_t days;          /* of the month */
    uint64_t near_days;     /* 15W */
    uint64_t weekdays;      /* 0 is Sunday */
    uint64_t last_weekdays; /* 5L */
    uint64_t nth_weekdays;  /* 5#2 is bit 7 * (2 - 1) + 5 */
    bool has_last_day;      /* L */
    bool has_last_workday;  /* LW */
    bool takes_either_day;  /* neither day field starts with `*`, so one of them need match */
    bool follows_real_time; /* the minute or the hour starts with `*` */
};

/* Five fields, six with seconds first, or one of @daily's family. Refuses one that never comes. */
int cron_parse(struct span text, struct cron *cron, struct error *error);

/* Whether that is all that is wrong with it. */
bool cron_never_comes(struct span text);

/* Adds five fields, with a value that `seed` picks for each of cronie's random ranges, as 0~30. */
void cron_add_without_chance(struct buffer *out, struct span text, uint64_t seed);

/* `local` is what a wall clock shows, counted as if it were UTC. */
bool cron_matches_day(const struct cron *cron, int64_t local);

/*
 * The first instant after `after`, in Unix seconds; or NEVER. A fixed time that a clock change
 * skips comes at the end of the gap, and one that it repeats comes on the first pass.
 */
int64_t cron_next(const struct cron *cron, struct zone *zone, int64_t after);
