/*
 * The dashboard's way to Redis. A request is answered in one piece, from a store with a loop of
 * its own. What may take long (finding queues, errands, waiting out an outage) uses a second store
 * on the server's loop, so that requests are served meanwhile.
 */
#pragma once

#include "core/report/app_failed_count.h"
#include "ctl/verb.h"

struct backend;

/* Not yet connected. Returns NULL if the flags name no server. */
struct backend *backend_new(const struct invocation *call, struct error *error);
void backend_free(struct backend *backend);

/* Runs the server's loop while it checks on Redis and finds queues. */
void backend_refresh(struct backend *backend);

/* Runs the server's loop, with refreshes and errands, until something on it sets the flag. */
void backend_run(struct backend *backend, const bool *flag);

typedef int errand_body(const struct store_queue *queue, const char *id, struct error *error);

/* Takes on an errand, unless too many are waiting. If it then fails, stderr says so. */
int backend_defer(struct backend *backend, errand_body *body, const char *queue, const char *id,
                  struct error *error);

/* The store for a request. During an outage it returns NULL at once. */
struct store *backend_store(struct backend *backend, struct error *error);

/* Runs that store's loop until something on it sets the flag. */
void backend_wait(const struct backend *backend, const bool *flag);

/* Tells of a failed request. One that Redis kept waiting starts an outage. */
void backend_note_failure(struct backend *backend, int64_t waited_ms, const struct error *error);

/* Ends in NULL. Good for one request. */
char *const *backend_queues(const struct backend *backend);

/* The application's own failed jobs. It is asked only while somebody looks. */
const struct app_tally *backend_app_tally(struct backend *backend);

/* Whether --queue, if given, names it. */
bool backend_shows_queue(const struct backend *backend, struct span name);
