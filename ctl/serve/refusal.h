/*
 * evhttp refuses a malformed or oversized request by itself, with a page of HTML, and closes at
 * once: a client that is still sending then sees only a reset. This answers in its place.
 */
#pragma once

#include "core/loop/loop.h"

#include <event2/bufferevent.h>

/* Whether the output, which evhttp wrote by itself, is such a page. */
bool refusal_is_written(struct bufferevent *stream);

/*
 * Sends the cause as JSON. The caller then ends the stream, with the page unsent. Until it calls
 * refusal_end, the event that is returned discards all that the client sends. NULL if it cannot.
 */
struct event *refusal_send(struct bufferevent *stream, size_t max_body_bytes);
void refusal_end(struct event *discarding);
