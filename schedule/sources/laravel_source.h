/* The events of a Laravel application's own schedule, each run by the bridge in a fresh PHP. */
#pragma once

#include "schedule/sources/source.h"

/*
 * Takes over `base`, whose tasks come first; it must load at once, and may be NULL. `environment`
 * is artisan's --env, or NULL.
 */
struct source *laravel_source_new(const struct laravel_app *app, const char *environment,
                                  struct guards *guards, struct source *base);
