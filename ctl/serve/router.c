#include "ctl/serve/router.h"

#include "base/clock.h"
#include "ctl/serve/access.h"
#include "ctl/serve/page_files.h"
#include "ctl/serve/routes/routes.h"

#include <event2/buffer.h>

enum route_trait {
    READS = 0,
    CHANGES = 1 << 0, /* and so takes POST, where the others take GET */
    NEEDS_QUEUE = 1 << 1,
};

static const struct route {
    const char *path;
    responder *answer;
    unsigned traits;
    const char *type; /* NULL for JSON */
} routes[] = {
    {"/metrics", answer_metrics, READS, "text/plain; version=0.0.4; charset=utf-8"},
    {"/api/overview", answer_overview, READS, NULL},
    {"/api/history", answer_series, READS, NULL},
    {"/api/names", answer_names, READS, NULL},
    {"/api/pause", answer_pause, CHANGES | NEEDS_QUEUE, NULL},
    {"/api/resume", answer_resume, CHANGES | NEEDS_QUEUE, NULL},
    {"/api/job", answer_job, READS, NULL},
    {"/api/groups", answer_groups, READS | NEEDS_QUEUE, NULL},
    {"/api/pause-group", answer_pause_group, CHANGES | NEEDS_QUEUE, NULL},
    {"/api/resume-group", answer_resume_group, CHANGES | NEEDS_QUEUE, NULL},
    {"/api/jobs", answer_jobs, READS | NEEDS_QUEUE, NULL},
    {"/api/cancel", answer_cancel, CHANGES | NEEDS_QUEUE, NULL},
    {"/api/stopping", answer_stopping, READS, NULL},
    {"/api/failed", answer_failed, READS | NEEDS_QUEUE, NULL},
    {"/api/causes", answer_causes, READS | NEEDS_QUEUE, NULL},
    {"/api/failure", answer_failure, READS | NEEDS_QUEUE, NULL},
    {"/api/payload", answer_payload, READS | NEEDS_QUEUE, "application/octet-stream"},
    {"/api/retry", answer_retry, CHANGES | NEEDS_QUEUE, NULL},
    {"/api/forget", answer_forget, CHANGES | NEEDS_QUEUE, NULL},
    {"/api/workers", answer_workers, READS, NULL},
    {"/api/restart", answer_restart, CHANGES, NULL},
    {"/api/down", answer_down, CHANGES, NULL},
    {"/api/up", answer_up, CHANGES, NULL},
    {"/api/batches", answer_batches, READS, NULL},
    {"/api/cancel-batch", answer_cancel_batch, CHANGES | NEEDS_QUEUE, NULL},
    {"/api/tasks", answer_tasks, READS, NULL},
    {"/api/runs", answer_runs, READS, NULL},
    {"/api/pause-task", answer_pause_task, CHANGES, NULL},
    {"/api/resume-task", answer_resume_task, CHANGES, NULL},
};

static const char *type_of_file(struct span name)
{
    if (span_ends_with(name, SPAN(".js")))
        return "text/javascript; charset=utf-8";
    if (span_ends_with(name, SPAN(".css")))
        return "text/css; charset=utf-8";
    return span_ends_with(name, SPAN(".svg")) ? "image/svg+xml" : "text/html; charset=utf-8";
}

/* The page holds no data, so it needs no token. */
static bool send_file(struct evhttp_request *request, const char *path)
{
    const char *name = strcmp(path, "/") == 0 ? "/index.html" : path;

    for (const struct page_file *file = page_files; file->path; file++) {
        if (strcmp(file->path, name) == 0) {
            http_reply(request, HTTP_OK, type_of_file(span_of(name)), file->content);
            return true;
        }
    }
    return false;
}

static int read_parameters(struct exchange *exchange, struct evhttp_request *request,
                           const struct route *route, struct error *error)
{
    struct evbuffer *body = evhttp_request_get_input_buffer(request);
    const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));

    if (route->traits & CHANGES) {
        evbuffer_add(body, "", 1);
        query = (const char *)evbuffer_pullup(body, -1);
    }
    if (evhttp_parse_query_str(query ? query : "", &exchange->parameters) < 0)
        return fail(error, EX_USAGE, "parameters must look like NAME=VALUE&NAME=VALUE");
    return 0;
}

static int open_queue(struct exchange *exchange, const struct route *route, struct error *error)
{
    const char *name = exchange_text(exchange, "queue");
    if (!name)
        return route->traits & NEEDS_QUEUE ? fail(error, EX_USAGE, "\"queue\" is missing") : 0;

    const char *problem = queue_name_problem(span_of(name));
    if (problem)
        return fail(error, EX_USAGE, "%s", problem);
    if (!backend_shows_queue(exchange->backend, span_of(name)))
        return fail(error, EX_CHECK_FAILED, "this dashboard's --queue leaves out %s", name);
    exchange->queue = store_queue_new(exchange->store, name);
    exchange->one_name[0] = exchange->queue->name;
    exchange->queue_names = exchange->one_name;
    return 0;
}

static int answer(struct exchange *exchange, struct evhttp_request *request,
                  const struct route *route, struct error *error)
{
    exchange->store = backend_store(exchange->backend, error);
    if (!exchange->store || read_parameters(exchange, request, route, error) < 0 ||
        open_queue(exchange, route, error) < 0 || route->answer(exchange, error) < 0)
        return -1;
    if (!route->type)
        json_write(exchange->out, json_incref(exchange->reply));
    return 0;
}

static void respond(const struct dashboard *dashboard, struct evhttp_request *request,
                    const struct route *route)
{
    int64_t started_ms = monotonic_ms();
    struct buffer out = {0};
    struct exchange exchange = {
        .backend = dashboard->backend,
        .is_read_only = dashboard->is_read_only,
        .queue_names = backend_queues(dashboard->backend),
        .reply = json_object(),
        .out = &out,
    };
    struct error error;

    if (answer(&exchange, request, route, &error) == 0) {
        http_reply(request, HTTP_OK, route->type ? route->type : HTTP_JSON_TYPE, buffer_span(&out));
    } else if (error.status == EX_USAGE || error.status == EX_CHECK_FAILED) {
        http_refuse(request, error.status == EX_USAGE ? HTTP_BADREQUEST : HTTP_NOTFOUND,
                    error.message);
    } else if (error.status == EX_APP_FAILED) {
        http_refuse(request, HTTP_BAD_GATEWAY, error.message);
    } else {
        backend_note_failure(dashboard->backend, monotonic_ms() - started_ms, &error);
        /* A change that has begun may have been made, in whole or in part. */
        bool is_unknown = route->traits & CHANGES && exchange.store;
        http_refuse(request, is_unknown ? HTTP_GATEWAY_TIMEOUT : HTTP_SERVUNAVAIL, error.message);
    }
    store_queue_free(exchange.queue);
    evhttp_clear_headers(&exchange.parameters);
    json_decref(exchange.reply);
    buffer_free(&out);
}

static const struct route *route_to(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (strcmp(routes[i].path, path) == 0)
            return &routes[i];
    return NULL;
}

static bool is_from_own_page(struct evhttp_request *request)
{
    return access_is_same_origin(http_header(request, "Sec-Fetch-Site"),
                                 http_header(request, "Origin"), http_header(request, "Host"));
}

void router_answer(const struct dashboard *dashboard, struct evhttp_request *request)
{
    enum evhttp_cmd_type method = evhttp_request_get_command(request);
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    bool is_post = method == EVHTTP_REQ_POST;
    bool is_read = method == EVHTTP_REQ_GET || method == EVHTTP_REQ_HEAD;

    if (path && is_read && send_file(request, path))
        return;

    const struct route *route = path ? route_to(path) : NULL;
    if (!access_has_token(dashboard->token, http_header(request, "Authorization")))
        http_refuse(request, HTTP_UNAUTHORIZED,
                    "send the token as \"Authorization: Bearer TOKEN\"");
    else if (!route)
        http_refuse(request, HTTP_NOTFOUND, "there is nothing at this address");
    else if (route->traits & CHANGES ? !is_post : !is_read)
        http_refuse(request, HTTP_BADMETHOD,
                    route->traits & CHANGES ? "this takes POST" : "this takes GET");
    else if (is_post && !is_from_own_page(request))
        http_refuse(request, HTTP_REFUSED, "another site's page may change nothing here");
    else if (is_post && dashboard->is_read_only)
        http_refuse(request, HTTP_REFUSED, "this dashboard is read-only");
    else
        respond(dashboard, request, route);
}
