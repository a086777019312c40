/* serve: the dashboard, and metrics for Prometheus. */
#include "core/daemon/sd_notify.h"
#include "ctl/serve/access.h"
#include "ctl/serve/router.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define TOKEN_VARIABLE "QUEUE_WORK_TOKEN"

enum {
    MAX_CONNECTIONS = 256,
    MAX_BODY_BYTES = 256 << 10,
};

struct server {
    struct dashboard dashboard;
    struct http *http;
};

struct serve_settings {
    const char *address;
    const char *token_path;
    bool is_read_only;
};

#define FIELD(name) offsetof(struct serve_settings, name)

static const struct option_table serve_options = {
    "Serving:",
    (const struct option_spec[]){
        {"listen", "[HOST:]PORT", option_text, FIELD(address),
         "Where to listen (127.0.0.1:8377); port 0 takes any free one", 0},
        {"token-file", "FILE", option_text, FIELD(token_path),
         "Read the token from this file, not from " TOKEN_VARIABLE, 0},
        {"read-only", NULL, option_switch, FIELD(is_read_only), "Refuse every change", 0},
        {0},
    },
};

static const char *token_in_environment(void)
{
    const char *token = getenv(TOKEN_VARIABLE);
    return token && *token ? token : NULL;
}

static char *choose_token(const struct serve_settings *settings, struct error *error)
{
    if (settings->token_path)
        return token_read(settings->token_path, error);
    if (token_in_environment())
        return token_accept(span_of(token_in_environment()), TOKEN_VARIABLE, error);
    return token_make();
}

/* A token that was given is a secret that stays out of logs. */
static void announce(const struct serve_settings *settings, const struct http *http,
                     const char *token)
{
    if (settings->token_path || token_in_environment())
        printf("%s\n", http_url(http));
    else
        printf("%s#token=%s\n", http_url(http), token);
    fflush(stdout);
    if (!http_is_on_loopback(http))
        fprintf(stderr, "queue-ctl: other hosts can connect, and HTTP hides nothing: outside a "
                        "network that you trust, put a TLS proxy in front\n");
}

static void stop(UNUSED evutil_socket_t signal, UNUSED short what, void *is_stopping)
{
    *(bool *)is_stopping = true;
}

static bool take_at_once(UNUSED struct evhttp_request *request, UNUSED void *owner)
{
    return false;
}

static void answer_next(void *owner)
{
    struct server *server = owner;
    struct evhttp_request *request = http_next_request(server->http);

    if (!request)
        return;
    router_answer(&server->dashboard, request);
    http_wake_if_more(server->http);
}

static void serve_until_stopped(const struct invocation *call, struct server *server)
{
    bool is_stopping = false;
    struct event *term = loop_on_signal(call->base, SIGTERM, stop, &is_stopping);
    struct event *interrupt = loop_on_signal(call->base, SIGINT, stop, &is_stopping);
    struct sd_notify *service = sd_notify_new(call->base);

    backend_refresh(server->dashboard.backend);
    announce(call->settings, server->http, server->dashboard.token);
    sd_notify_ready(service, http_url(server->http));
    http_wake_if_more(server->http);
    backend_run(server->dashboard.backend, answer_next, server, &is_stopping);
    sd_notify_free(service);
    event_free(interrupt);
    event_free(term);
}

static int run_serve(const struct invocation *call, struct error *error)
{
    const struct serve_settings *settings = call->settings;
    struct server server = {.dashboard = {.token = choose_token(settings, error),
                                          .is_read_only = settings->is_read_only}};
    struct dashboard *dashboard = &server.dashboard;
    const struct http_settings listening = {settings->address, MAX_CONNECTIONS, MAX_BODY_BYTES,
                                            take_at_once, &server};

    if (dashboard->token)
        dashboard->backend = backend_new(call, error);
    if (dashboard->backend)
        server.http = http_listen(call->base, &listening, error);
    if (server.http)
        serve_until_stopped(call, &server);

    int status = server.http ? 0 : -1;
    http_free(server.http);
    backend_free(dashboard->backend);
    free(dashboard->token);
    return status;
}

const struct verb verb_serve = {
    .syntax.name = "serve",
    .syntax.summary = "Serve the dashboard, and /metrics for Prometheus",
    .syntax.details =
        "It prints a link to open. Every request for data needs the token. If none is given, "
        "it makes one and puts it in the link.",
    .syntax.tables = {&serve_options},
    .settings = &(struct serve_settings){.address = "8377"},
    .shared_flags = TAKES_QUEUE,
    .connects_itself = true,
    .run = run_serve,
};
