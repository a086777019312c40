/*
 * The supervisors of an application's config/horizon.php, as pools. laravel/horizon/HorizonPlan.php
 * makes the plan: {"environment":..., "pools":{...}, "worker_names":{...}, "warnings":[...]} with
 * the pools as queue.yaml has them, or {"refusal":...}.
 */
#pragma once

#include "core/config/document.h"
#include "core/laravel/application.h"

/* The chosen application if it has that file, and may be used; else NULL. */
const struct laravel_app *horizon_find_app(const struct laravel_choice *choice);

bool horizon_is_installed(const struct laravel_app *app);

/* `environment` is NULL for the application's own. Returns NULL on failure, else a new reference.
 */
json_t *horizon_ask_plan(const struct laravel_app *app, const char *environment,
                         struct error *error);

/* The plan as a document. Returns NULL on failure, as for a refusal. */
struct document *horizon_read_plan(const struct laravel_app *app, json_t *plan,
                                   struct error *error);
