/* The events of a Laravel application's own schedule, which PHP builds afresh for each minute. */
#pragma once

#include "core/store/store.h"
#include "schedule/sources/source.h"

struct laravel_source_spec {
    struct store *store; /* of the application; it keeps the events' names */
    bool is_connected;   /* for the first load; it must have been for any other */
    struct children *children;
    const char *environment; /* artisan's --env, or NULL */
    int64_t start;           /* the first load is for the minute of this Unix second */
    bool is_for_display;     /* no event will run, and nothing is written */
};

/* Takes over `base`, whose tasks come first; it must load at once, and may be NULL. */
struct source *laravel_source_new(const struct laravel_source_spec *spec, struct source *base);
