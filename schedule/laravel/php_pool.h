/*
 * The PHP that has built a Laravel schedule for one minute, and that runs its events on request.
 * laravel/schedule/ScheduleCommand.php is the other side. Both send lines of JSON.
 *
 * One PHP is the rule. Another is started, and builds the schedule again, if that one has ended, or
 * if it keeps a request waiting that need not wait for its turn. PHP never forks for this, so no
 * two share a connection and pcntl is not needed.
 */
#pragma once

#include "core/laravel/application.h"
#include "proto/json/json.h"
#include "schedule/laravel/children.h"

struct php_pool_spec {
    struct children *children;
    const struct laravel_app *app;
    char *const *argv; /* must outlast the pool's requests */
    int64_t minute;    /* Unix seconds */
    json_t *names;     /* see php_pool_names, of an earlier pool; may be NULL */
};

/* Gets the rows of laravel/schedule/Timetable.php, or else an error. It may free the pool. */
typedef void php_pool_callback(void *owner, const json_t *rows, const struct error *error);

/* Starts the first PHP. Calls back once, never inside this call. */
struct php_pool *php_pool_new(const struct php_pool_spec *spec, php_pool_callback *callback,
                              void *owner);

/* It must have no requests. Its PHP is left to end by itself. Takes NULL. */
void php_pool_free(struct php_pool *pool);

/* The names of its events, with what identifies each: see laravel/schedule/EventNames.php. */
json_t *php_pool_names(const struct php_pool *pool);

/* PHP ends when it has nothing to do, but not before this much time has passed. */
void php_pool_keep_for(struct php_pool *pool, int64_t duration_ms);

/* Between these two calls, the first PHP stays and serves only the requests that are in order. */
void php_pool_reserve(struct php_pool *pool);
void php_pool_unreserve(struct php_pool *pool);

/* One of the last two comes, once. The request is freed when it returns. */
struct php_listener {
    /* This process serves the request until it is answered. */
    void (*on_begin)(void *owner, struct process *process);
    void (*on_output)(void *owner, int fd, struct span line, bool is_unfinished);
    void (*on_message)(void *owner, const json_t *message);
    void (*on_answer)(void *owner, const json_t *answer); /* a message with a "status" */
    void (*on_no_answer)(void *owner, const struct process_end *end);
};

/* Takes over `message`. No callback comes inside this call or the next. */
struct php_request *php_request_new(struct php_pool *pool, json_t *message, bool is_in_order,
                                    const struct php_listener *listener, void *owner);

/* Stops the PHP that serves it, or keeps it from being served. */
void php_request_stop(struct php_request *request);
