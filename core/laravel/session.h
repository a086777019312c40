/*
 * Questions to an application that stays booted between them. PHP starts with the first, ends after
 * a while without any, and is started afresh after a deploy. laravel/Session.php is the other side.
 */
#pragma once

#include "core/laravel/application.h"
#include "core/loop/loop.h"

struct laravel_session;

/* A program's loop, and its way to run that until the flag is set. */
struct laravel_loop {
    struct event_base *base;
    void (*wait)(void *owner, const bool *flag);
    void *owner;
};

/* With a NULL `loop`, it has one of its own, which only laravel_session_call runs. */
struct laravel_session *laravel_session_new(const struct laravel_loop *loop,
                                            const struct laravel_app *app);

/* Drops the unanswered questions, without calling back. */
void laravel_session_free(struct laravel_session *session);

/* One of `answer` and `error` is NULL. Both are good until it returns. */
typedef void laravel_callback(void *owner, json_t *answer, const struct error *error);

/* Takes over `question`. They are answered in turn, and never inside this call. */
void laravel_session_ask(struct laravel_session *session, json_t *question,
                         laravel_callback *callback, void *owner);

/* Asks, and runs the loop until it has the answer. Returns a new reference, or NULL on failure. */
json_t *laravel_session_call(struct laravel_session *session, json_t *question,
                             struct error *error);
