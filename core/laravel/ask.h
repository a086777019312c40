/* One question to the bridge, whose answer the caller waits for. */
#pragma once

#include "core/laravel/bridge_process.h"

struct event_base;

struct laravel_question {
    const char *const *words;
    struct span line; /* for descriptor 3; may be absent */
    void (*on_row)(void *owner, const json_t *row);
    void *owner;
    struct event_base *base; /* the loop to run while PHP works, or NULL */
};

/* Runs the bridge and waits. A failure quotes what PHP printed. */
int laravel_ask(const struct laravel_app *app, const struct laravel_question *question,
                struct error *error);

/* Asks the application where its queues are, the first time only. */
int laravel_locate(struct laravel_app *app, struct error *error);
