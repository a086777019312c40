/*
 * Deploys that point a link at a new release of the application.
 *
 * A process monitor resolves that link as it sets our working directory, and does not pass its name
 * on. This module's state belongs to the process, as the working directory does.
 */
#pragma once

#include "core/config/options.h"
#include "core/laravel/application.h"
#include "core/loop/loop.h"

/*
 * For a program that stays up, before it reads any path. In an application's folder, it sets $PWD
 * to the path by way of the deploy's link, if it can tell which that is.
 */
void release_find_link(const struct command_line *line);

/* Moves the working directory to wherever that path leads now. */
void release_follow_link(void);

struct release_listener {
    /* Let running work finish, and exit with this status, which may be 0. Called once at most. */
    void (*on_end)(void *owner, const struct error *reason);

    /* A release in which PHP may still run is gone, and the link leads to another. May be NULL. */
    void (*on_replaced)(void *owner);
};

void release_watch_start(struct event_base *base, const struct release_listener *listener,
                         void *owner);
void release_watch_stop(void);

/* Call it before laravel_command. It may boot PHP, be repeated, and precede the start. */
void release_watch(struct laravel_app *app);

/* PHP has seen a `queue:restart` that is later than its application's `last_restart`. */
void release_note_restart(void);
