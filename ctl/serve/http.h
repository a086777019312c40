/* An HTTP server on the loop, with the limits that evhttp lacks. No client can hold up another. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "core/loop/loop.h"
#include "proto/json/json.h"

#include <event2/http.h>

enum {
    HTTP_CREATED = 201,
    HTTP_UNAUTHORIZED = 401,
    HTTP_REFUSED = 403,
    HTTP_BAD_GATEWAY = 502,
    HTTP_CONFLICT = 409,
    HTTP_UNPROCESSABLE = 422,
    HTTP_GATEWAY_TIMEOUT = 504,
};

struct http;

#define HTTP_JSON_TYPE "application/json"

/*
 * Sees each request as it arrives, inside a callback of the loop. Returns false to leave it for
 * http_next_request. Whoever takes a request must reply to it, even if its client has gone.
 */
typedef bool http_handler(struct evhttp_request *request, void *owner);

struct http_settings {
    const char *address; /* PORT (on loopback), HOST:PORT or [IPV6]:PORT */
    size_t max_connections;
    size_t max_body_bytes;
    http_handler *handler;
    void *owner;
};

/* Returns NULL if it cannot listen. */
struct http *http_listen(struct event_base *base, const struct http_settings *settings,
                         struct error *error);
void http_free(struct http *http);

/* Takes a request that was left. NULL if there is none, or no room for its reply. */
struct evhttp_request *http_next_request(struct http *http);

/* Has the loop take another turn at once, if http_next_request has more. */
void http_wake_if_more(struct http *http);

/* Where a browser on this host finds it, ending in a slash. */
const char *http_url(const struct http *http);
bool http_is_on_loopback(const struct http *http);

/* NULL if the request has none. */
const char *http_header(struct evhttp_request *request, const char *name);

/* Whether the client has closed its end. */
bool http_has_hung_up(struct evhttp_request *request);

void http_reply(struct evhttp_request *request, int status, const char *type, struct span body);

/* Each replies with JSON. The first releases `value`, and the second sends {"error":MESSAGE}. */
void http_reply_json(struct evhttp_request *request, int status, json_t *value);
void http_refuse(struct evhttp_request *request, int status, const char *message);
