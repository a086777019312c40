/* POST /v1/jobs. The single jobs that come for a queue in one turn of the loop share one call. */
#pragma once

#include "ctl/serve/api/accept.h"
#include "ctl/serve/api/service.h"

struct pusher;

/* It remembers an Idempotency-Key for `key_life_ms`. */
struct pusher *pusher_new(struct service *service, const struct accept_list *accepted,
                          int64_t key_life_ms);

/* No request may be open. */
void pusher_free(struct pusher *pusher);

void pusher_answer(struct pusher *pusher, struct evhttp_request *request);
