#include "ctl/serve/api/api.h"

#include "ctl/serve/access.h"
#include "ctl/serve/api/cancel.h"
#include "ctl/serve/api/pusher.h"
#include "ctl/serve/api/watch.h"

#include <stdlib.h>

#define ROOT "/v1/"
#define JOBS ROOT "jobs"

struct api {
    const char *token;
    struct service service;
    struct pusher *pusher;
    struct watcher watcher;
};

struct api *api_new(struct backend *backend, struct api_settings *settings, const char *token,
                    struct error *error)
{
    struct api *api = allocate(1, sizeof *api);

    api->token = token;
    api->service.backend = backend;
    api->pusher = pusher_new(&api->service, &settings->accepted, settings->key_life_ms);
    api->watcher = (struct watcher){&api->service, .progress.backend = backend};
    if (service_open(&api->service, error) < 0) {
        api_free(api);
        return NULL;
    }
    settings->accepted.is_for_laravel = api->service.stores[FOR_PUSHES]->app;
    return api;
}

void api_free(struct api *api)
{
    if (!api)
        return;
    service_close(&api->service);
    pusher_free(api->pusher);
    progress_free(&api->watcher.progress);
    free(api);
}

static void refuse_method(struct evhttp_request *request, const char *allowed)
{
    char *message = text_format("this takes %s", allowed);

    evhttp_add_header(evhttp_request_get_output_headers(request), "Allow", allowed);
    http_refuse(request, HTTP_BADMETHOD, message);
    free(message);
}

static void route(struct api *api, struct evhttp_request *request, struct span path)
{
    enum evhttp_cmd_type method = evhttp_request_get_command(request);
    bool is_list = span_equals(path, SPAN(JOBS));
    bool is_job = span_starts_with(path, SPAN(JOBS "/"));
    const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));

    if (!is_list && !is_job) {
        http_refuse(request, HTTP_NOTFOUND, "there is nothing at this address");
    } else if (is_list ? method != EVHTTP_REQ_POST
                       : method != EVHTTP_REQ_GET && method != EVHTTP_REQ_DELETE) {
        refuse_method(request, is_list ? "POST" : "GET, DELETE");
    } else if (is_list && query && *query) {
        http_refuse(request, HTTP_BADREQUEST, "a job's queue and options go in the body");
    } else {
        api->service.open_count++;
        if (is_list)
            pusher_answer(api->pusher, request);
        else if (method == EVHTTP_REQ_GET)
            watcher_answer(&api->watcher, request, span_after(path, strlen(JOBS "/")));
        else
            cancel_answer(&api->service, request, span_after(path, strlen(JOBS "/")));
    }
}

bool api_take(struct api *api, struct evhttp_request *request)
{
    struct span path = span_of(evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request)));

    if (!span_starts_with(path, SPAN(ROOT)))
        return false;
    if (!api)
        http_refuse(request, HTTP_NOTFOUND,
                    "the API is off: set " API_TOKEN_VARIABLE " or --api-token-file");
    else if (!access_has_token(api->token, http_header(request, "Authorization")))
        http_refuse(request, HTTP_UNAUTHORIZED,
                    "send the API's token as \"Authorization: Bearer TOKEN\"");
    else if (api->service.has_stopped)
        http_refuse(request, HTTP_SERVUNAVAIL, "the server is stopping");
    else
        route(api, request, path);
    return true;
}

void api_stop(struct api *api, bool *has_stopped)
{
    service_stop(&api->service, has_stopped);
}
