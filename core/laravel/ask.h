/* One question to the bridge, for a program that has nothing else to do meanwhile. */
#pragma once

#include "core/laravel/bridge_process.h"

struct laravel_question {
    const char *const *words;
    struct span line; /* for descriptor 3; may be absent */
    void (*on_row)(void *owner, const json_t *row);
    void *owner;
};

/* Runs the bridge and waits, without running the loop. A failure quotes what PHP printed. */
int laravel_ask(const struct laravel_app *app, const struct laravel_question *question,
                struct error *error);

/* Asks the application where its queues are, the first time only. */
int laravel_locate(struct laravel_app *app, struct error *error);
