/*
 * The dashboard's way to Redis. A request is answered in one piece, from a store with a loop of
 * its own. What may take long (finding queues, deferred calls, waiting out an outage) uses a second
 * store on the server's loop, so that requests are served meanwhile.
 */
#pragma once

#include "core/report/app_failed.h"
#include "ctl/verbs/verb.h"

struct backend;

/* Not yet connected. Returns NULL if the flags name no server. */
struct backend *backend_new(const struct invocation *call, struct error *error);
void backend_free(struct backend *backend);

/* Runs the server's loop while it checks on Redis and finds queues. */
void backend_refresh(struct backend *backend);

/* Runs the server's loop, with refreshes and deferred calls, until the flag is set. */
void backend_run(struct backend *backend, const bool *flag);

typedef int deferred_function(const struct store_queue *queue, const char *id, struct error *error);

/* Calls `body` after the reply, unless too many calls wait. A failure then goes to stderr. */
int backend_defer(struct backend *backend, deferred_function *body, const char *queue,
                  const char *id, struct error *error);

/* The store for a request. During an outage it returns NULL at once. */
struct store *backend_store(struct backend *backend, struct error *error);

/* Runs that store's loop until something on it sets the flag. */
void backend_wait(const struct backend *backend, const bool *flag);

/* Reports a failed request. If it timed out, Redis counts as down until the next refresh. */
void backend_note_failure(struct backend *backend, int64_t waited_ms, const struct error *error);

/* The queues to show, ending in NULL. The list lasts until the end of this request. */
char *const *backend_queues(const struct backend *backend);

/* The application's own failed jobs. It is asked only while somebody looks. */
const struct app_failed_counts *backend_app_counts(struct backend *backend);

/* Whether the dashboard shows this queue: it shows all, unless --queue names some. */
bool backend_shows_queue(const struct backend *backend, struct span name);
