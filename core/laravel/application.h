/* A Laravel application, and running the PHP bridge of laravel/ inside it. */
#pragma once

#include "base/error.h"
#include "proto/json/json.h"

/* What flags or queue.yaml say. Each may be NULL. */
struct laravel_choice {
    const char *folder;
    const char *php;
    const char *connection;
    const char *environment;
};

/* There is one for each choice, and it lasts as long as the program. */
struct laravel_app {
    char *folder; /* absolute, with its links kept: each start of PHP follows them afresh */
    char *php;
    char *connection;        /* NULL for the application's default */
    const char *environment; /* for artisan's --env, or NULL */

    /* From laravel_locate. Each may be NULL. */
    bool is_located;
    char *url;           /* may hold a password: never print it */
    char *url_refusal;   /* the setting that we cannot follow, if that is why there is no `url` */
    bool uses_redis_url; /* `url` comes from the environment's REDIS_URL */
    char *prefix;
    char *queue;
    bool adds_braces; /* to a queue's name in its keys, even if the prefix has a hash tag */
    json_t *forwards; /* an array of {"from":...,"to":...}, if there are any */
    char *refusal;    /* why we cannot serve the queue connection */

    int64_t last_restart; /* from release_watch: a later `queue:restart` ends us; else -1 */

    struct laravel_app *next;
};

/* Whether this folder, or the current one for NULL, holds an application. */
bool laravel_is_in(const char *folder);

/* The application in the chosen folder, else in the current one. Returns NULL on failure. */
struct laravel_app *laravel_open(const struct laravel_choice *choice, struct error *error);

/* Fails with the refusal of a located application, if it has one. */
int laravel_check_served(const struct laravel_app *app, struct error *error);

/*
 * These queues, between commas, with each that the application forwards replaced by its
 * destination. `app` may be NULL or not located. The result lasts as long as both arguments.
 */
const char *laravel_forward(const struct laravel_app *app, const char *queues);

/*
 * The arguments that start the bridge: `words` (ending in NULL) are its mode and what artisan would
 * be given. Run them in `folder`, with laravel_input on stdin. Release with texts_free.
 */
char **laravel_command(const struct laravel_app *app, const char *const *words);
struct span laravel_input(void);

/* The same for a bridge that boots and then only forks: a template, as core/process/forker.h has
 * it. */
char **laravel_template_command(const struct laravel_app *app);
