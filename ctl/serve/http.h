/* An HTTP server on the loop, with the limits that evhttp lacks. No client can hold up another. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "core/loop/loop.h"

#include <event2/http.h>

enum {
    HTTP_UNAUTHORIZED = 401,
    HTTP_REFUSED = 403,
};

struct http;

/* It must reply before it returns. */
typedef void http_handler(struct evhttp_request *request, void *owner);

/* `address` is PORT (on loopback), HOST:PORT or [IPV6]:PORT. Returns NULL if it cannot listen. */
struct http *http_listen(struct event_base *base, const char *address, http_handler *handler,
                         void *owner, struct error *error);
void http_free(struct http *http);

/* Where a browser on this host finds it, ending in a slash. */
const char *http_url(const struct http *http);
bool http_is_on_loopback(const struct http *http);

/* NULL if the request has none. */
const char *http_header(struct evhttp_request *request, const char *name);

void http_reply(struct evhttp_request *request, int status, const char *type, struct span body);
