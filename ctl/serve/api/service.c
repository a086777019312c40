#include "ctl/serve/api/service.h"

#include "core/startup/location.h"

#include <stdlib.h>

struct connecting {
    struct service *service;
    enum purpose purpose;
    store_user *body;
    void *owner;
};

int service_open(struct service *service, struct error *error)
{
    for (size_t i = 0; i < PURPOSE_COUNT; i++) {
        service->stores[i] = backend_new_store(service->backend, STORE_TIMEOUT_MS, error);
        if (!service->stores[i])
            return -1;
    }
    return 0;
}

void service_close(struct service *service)
{
    store_queue_free(service->spare_queue);
    for (size_t i = 0; i < PURPOSE_COUNT; i++)
        store_free(service->stores[i]);
}

static void on_connected(void *owner, struct redis_result *result)
{
    struct connecting call = *(struct connecting *)owner;
    struct error error;
    bool has_failed = redis_result_check(result, &error) < 0;

    free(owner);
    error.status = EX_UNAVAILABLE;
    call.service->has_connected[call.purpose] |= !has_failed;
    call.body(call.owner, call.service->stores[call.purpose], has_failed ? &error : NULL);
}

void service_connect(struct service *service, enum purpose purpose, store_user *body, void *owner)
{
    if (service->has_connected[purpose]) {
        body(owner, service->stores[purpose], NULL);
        return;
    }

    struct connecting *call = allocate(1, sizeof *call);
    *call = (struct connecting){service, purpose, body, owner};
    redis_connect(service->stores[purpose]->redis, on_connected, call);
}

struct store_queue *service_queue(struct service *service, struct store *store, const char *name,
                                  struct error *error)
{
    struct store_queue *spare = service->spare_queue;

    name = location_queues(store->app, name);
    if (spare && spare->store == store && strcmp(spare->name, name) == 0) {
        service->spare_queue = NULL;
        return spare;
    }
    if (!backend_shows_queue_of(service->backend, store, span_of(name))) {
        error_set(error, EX_NOPERM, "this server's --queue leaves out %s", name);
        return NULL;
    }

    struct store_queue *queue = store_queue_new(store, name);
    if (store_check_queue(queue, error) == 0)
        return queue;
    store_queue_free(queue);
    return NULL;
}

void service_release_queue(struct service *service, struct store_queue *queue)
{
    if (queue->store->choose_spelling) { /* then its keys depend on what Redis holds */
        store_queue_free(queue);
        return;
    }
    store_queue_free(service->spare_queue);
    service->spare_queue = queue;
}

void service_stop(struct service *service, bool *has_stopped)
{
    service->has_stopped = has_stopped;
    *has_stopped = service->open_count == 0;
}

void service_reply(struct service *service, struct evhttp_request *request, int status,
                   json_t *reply)
{
    http_reply_json(request, status, reply);
    if (--service->open_count == 0 && service->has_stopped)
        *service->has_stopped = true;
}

static int http_status_of(const struct error *error)
{
    switch (error->status) {
    case EX_NOPERM:
        return HTTP_REFUSED;
    case EX_CHECK_FAILED:
        return HTTP_NOTFOUND;
    case EX_UNAVAILABLE:
        return HTTP_SERVUNAVAIL;
    case EX_TEMPFAIL:
        return HTTP_GATEWAY_TIMEOUT;
    default:
        return HTTP_BADREQUEST;
    }
}

void service_fail(struct service *service, struct evhttp_request *request,
                  const struct error *error, json_t *details)
{
    json_t *reply =
        JSON_OBJECT_OF({"error", json_c_text(error->message)},
                       {"outcome", error->status == EX_TEMPFAIL ? json_c_text("unknown") : NULL});

    json_object_update_new(reply, details);
    service_reply(service, request, http_status_of(error), reply);
}
