/*
 * One connection to one server. It connects when there is something to send, answers requests in
 * order, and fails them all when it breaks or falls silent. It repeats nothing that may have run.
 */
#pragma once

#include "core/loop/loop.h"
#include "core/redis/connection/request.h"
#include "core/redis/connection/tls.h"

struct redis_link;

struct link_settings {
    struct event_base *base;
    int64_t timeout_ms; /* a server that is silent for this long counts as gone */
    const char *title;  /* what messages call the server */
    const struct redis_login *login;
    int database;
    const struct tls *tls; /* or NULL */
    bool needs_primary;    /* ask for its role before anything is sent */
};

/* `settings` must outlive the link. */
struct redis_link *link_new(const struct link_settings *settings, const struct endpoint *endpoint);

/* Drops unanswered requests without calling back. Not to be called from a callback. */
void link_free(struct redis_link *link);

/* Sees each failure before the request's callback. Returns true if it takes over the request. */
typedef bool link_interceptor(void *owner, struct redis_link *link, struct redis_request *request,
                              struct redis_result *result);

void link_intercept(struct redis_link *link, link_interceptor *interceptor, void *owner);

/* Takes over the request. Its callback runs once, and never inside this call. */
void link_send(struct redis_link *link, struct redis_request *request);

/* Closes the connection, and fails the unanswered requests inside this call. */
void link_drop(struct redis_link *link, const char *cause);

/* Sets the link's server. If that is a different one, the connection is dropped. */
void link_move(struct redis_link *link, const struct endpoint *endpoint);

const struct endpoint *link_endpoint(const struct redis_link *link);

/* Whether it is connected, or on its way. */
bool link_is_active(const struct redis_link *link);

/* For how long the server has kept a request waiting in silence; -1 if none waits. */
int64_t link_silence_ms(const struct redis_link *link);

/* The monotonic time since which replies have come without a break; NEVER if not connected. */
int64_t link_steady_since_ms(const struct redis_link *link);

/* Restarts that time, as if the connection had broken. */
void link_note_break(struct redis_link *link);
