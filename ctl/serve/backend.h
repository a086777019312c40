/*
 * The way of `serve` to Redis, and the order of its work. All shares one loop, at three levels, and
 * each goes on while one below it waits:
 *   - the API, in the loop's callbacks;
 *   - the dashboard's requests, one at a time, between the loop's turns;
 *   - what may take long: finding queues, deferred calls, waiting out an outage.
 */
#pragma once

#include "ctl/serve/app_store.h"
#include "ctl/verbs/verb.h"

struct backend;

/* Not yet connected. Returns NULL if the flags name no server. */
struct backend *backend_new(const struct invocation *call, struct error *error);
void backend_free(struct backend *backend);

struct event_base *backend_loop(const struct backend *backend);

/* Another store for the same Redis, with connections of its own. It has yet to connect. */
struct store *backend_new_store(const struct backend *backend, int64_t timeout_ms,
                                struct error *error);

/* Runs the loop while it checks on Redis and finds queues. */
void backend_refresh(struct backend *backend);

/* Answers one of the dashboard's requests, if any waits. It may run the loop. */
typedef void backend_server(void *owner);

/* Runs the loop, with requests, refreshes and deferred calls, until the flag is set. */
void backend_run(struct backend *backend, backend_server *serve, void *owner, const bool *flag);

/* The store has connected, unless `outage` is set. */
typedef void store_user(void *owner, struct store *store, const struct error *outage);

/* Calls `body` once at the lowest level, where it may run the loop, unless too many calls wait. */
int backend_call_later(struct backend *backend, store_user *body, void *owner, struct error *error);

typedef int deferred_function(const struct store_queue *queue, const char *id, struct error *error);

/* The same, for work that follows a reply. It outlasts an outage; other failures go to stderr. */
int backend_defer(struct backend *backend, deferred_function *body, const char *queue,
                  const char *id, struct error *error);

/* The store for a request. During an outage it returns NULL at once. */
struct store *backend_store(struct backend *backend, struct error *error);

/* For a request: runs the loop until something on it sets the flag. */
void backend_wait(const struct backend *backend, const bool *flag);

/* The same for a wait that may be long: other requests are answered meanwhile. */
void backend_wait_serving(struct backend *backend, const bool *flag);

/* Reports a failed request. If it timed out, Redis counts as down until the next refresh. */
void backend_note_failure(struct backend *backend, int64_t waited_ms, const struct error *error);

/* The queues to show, ending in NULL. The list lasts until the end of this request. */
char *const *backend_queues(const struct backend *backend);

/* NULL without a Laravel application. */
struct app_store *backend_app_store(const struct backend *backend);

/* Whether no --queue was given. */
bool backend_shows_all(const struct backend *backend);

/* Whether the dashboard shows this queue: it shows all, unless --queue names some. */
bool backend_shows_queue(const struct backend *backend, struct span name);

/* The same, as a store that has connected compares names. */
bool backend_shows_queue_of(const struct backend *backend, const struct store *store,
                            struct span name);
