/* Which Redis a program talks to, and under which prefix. */
#pragma once

#include "core/config/config.h"
#include "core/laravel/application.h"
#include "core/store/store.h"

/* Release with location_free. */
struct location {
    char *url; /* may hold a password: never print it */
    char *prefix;
    struct laravel_app *app; /* NULL if there is none; not owned */
};

extern const struct option_table location_options;

/* The last of those again, to fill a struct laravel_choice. */
extern const struct option_table laravel_options;

/* Fills what `choice` lacks from the flags, then from the top of `config`. */
int location_choose_laravel(const struct command_line *line, const struct document *config,
                            struct laravel_choice *choice, struct error *error);

struct location_hints {
    const struct laravel_choice *laravel; /* yields to flags, but not to the top of the file */
    const char *folder;                   /* where to look for artisan, if not here */
    bool is_for_locks;                    /* so the application's queue driver does not matter */
};

/*
 * Takes each from the first that gives it: the flag, REDIS_URL or REDIS_PREFIX, `config` (which
 * may be NULL), the Laravel application, Laravel's variables. But an application that itself uses
 * REDIS_URL goes before those two variables. One that was not named is booted only if it is needed.
 */
int location_resolve_for(const struct command_line *line, const struct document *config,
                         const struct location_hints *hints, struct location *location,
                         struct error *error);

/* The same, for a program that has no other use for queue.yaml. */
int location_resolve_with_hints(const struct command_line *line, const struct location_hints *hints,
                                struct location *location, struct error *error);

/* The same, with no hints. */
int location_resolve(const struct command_line *line, struct location *location,
                     struct error *error);

/*
 * The queues to use: those given, as the application forwards them. If `given` is NULL, they are
 * the application's default, else DEFAULT_QUEUE. `app` may be NULL.
 */
const char *location_queues(const struct laravel_app *app, const char *given);

void location_free(struct location *location);

/* As store_new, for the queues at this location. */
struct store *location_new_store(const struct location *location, struct event_base *base,
                                 int64_t timeout_ms, struct error *error);

/* For a short-lived program: finds the server from its flags, connects and waits. */
struct store *location_connect(struct event_base *base, const struct command_line *line,
                               struct error *error);
