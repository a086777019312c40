/* What the API's requests share. They run in the loop's callbacks, and so never wait for Redis. */
#pragma once

#include "ctl/serve/backend.h"
#include "ctl/serve/http.h"

/* Each has its own connections, so that no kind of request holds up another. */
enum purpose {
    FOR_PUSHES,
    FOR_REPLICATED_PUSHES, /* a wait for replicas blocks its connection */
    FOR_READS,
    PURPOSE_COUNT,
};

/* Fill in the backend and zero the rest. */
struct service {
    struct backend *backend;
    struct store *stores[PURPOSE_COUNT];
    bool has_connected[PURPOSE_COUNT];
    struct store_queue *spare_queue; /* or NULL */
    size_t open_count;               /* requests that have yet to be answered */
    bool *has_stopped;               /* NULL until it is to stop; set once no request is open */
};

/* Release with service_close either way. */
int service_open(struct service *service, struct error *error);
void service_close(struct service *service);

/* Calls `body` once that store has connected or failed to, perhaps inside this call. */
void service_connect(struct service *service, enum purpose purpose, store_user *body, void *owner);

/* The queue that a request means; `name` may be NULL. Fails if it is not to be reached. */
struct store_queue *service_queue(struct service *service, struct store *store, const char *name,
                                  struct error *error);

/* Like store_queue_free, but the next request for that queue is spared the making of its keys. */
void service_release_queue(struct service *service, struct store_queue *queue);

void service_stop(struct service *service, bool *has_stopped);

/* Each request that was counted in `open_count` ends in one of these. They release the JSON. */
void service_reply(struct service *service, struct evhttp_request *request, int status,
                   json_t *reply);

/* `details` are further members of the reply, or NULL. */
void service_fail(struct service *service, struct evhttp_request *request,
                  const struct error *error, json_t *details);
