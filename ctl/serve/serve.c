/* serve: the dashboard, metrics for Prometheus, and the API for applications. */
#include "core/daemon/sd_notify.h"
#include "ctl/serve/access.h"
#include "ctl/serve/api/api.h"
#include "ctl/serve/router.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#define TOKEN_VARIABLE "QUEUE_WORK_TOKEN"

enum {
    MAX_CONNECTIONS = 256,
    MAX_BODY_BYTES = 256 << 10,
    DAY_MS = 24 * 60 * 60 * 1000,
};

struct server {
    struct dashboard dashboard;
    char *api_token; /* NULL if the API is off, like the next */
    struct api *api;
    struct http *http;
    bool is_stopping;
};

struct serve_settings {
    const char *address;
    const char *token_path;
    bool is_read_only;
    struct api_settings api;
};

#define FIELD(name) offsetof(struct serve_settings, name)

static const struct option_table serve_options = {
    "Serving:",
    (const struct option_spec[]){
        {"listen", "[HOST:]PORT", option_text, FIELD(address),
         "Where to listen (127.0.0.1:8377); port 0 takes any free one", 0},
        {"token-file", "FILE", option_text, FIELD(token_path),
         "Read the token from this file, not from " TOKEN_VARIABLE, 0},
        {"read-only", NULL, option_switch, FIELD(is_read_only),
         "Refuse every change from the dashboard", 0},
        {0},
    },
};

static const struct option_table api_options = {
    "The API for applications:",
    (const struct option_spec[]){
        {"api-token-file", "FILE", option_text, FIELD(api.token_path),
         "Turn it on with the token in this file, not that in " API_TOKEN_VARIABLE, 0},
        {"accept", "PATTERN,...", accept_list_read, FIELD(api.accepted),
         "The names of the jobs that it may push, such as send-invoice,report-*", 0},
        {"idempotency-time", "DURATION", option_duration, FIELD(api.key_life_ms),
         "How long it remembers an Idempotency-Key (default: 1d)", 0},
        {0},
    },
};

static bool is_given(const char *path, const char *variable)
{
    const char *token = getenv(variable);
    return path || (token && *token);
}

static char *read_given(const char *path, const char *variable, struct error *error)
{
    return path ? token_read(path, error)
                : token_accept(span_of(getenv(variable)), variable, error);
}

static int choose_tokens(const struct serve_settings *settings, struct server *server,
                         struct error *error)
{
    const struct api_settings *api = &settings->api;

    server->dashboard.token = is_given(settings->token_path, TOKEN_VARIABLE)
                                  ? read_given(settings->token_path, TOKEN_VARIABLE, error)
                                  : token_make();
    if (!server->dashboard.token)
        return -1;
    if (!is_given(api->token_path, API_TOKEN_VARIABLE)) {
        if (api->accepted.count > 0)
            verb_warn("the API is off: set " API_TOKEN_VARIABLE " or --api-token-file");
        return 0;
    }
    if (api->accepted.count == 0)
        return fail(error, EX_USAGE, "the API needs --accept=PATTERN,... to name its jobs");
    if (api->key_life_ms == 0)
        return fail(error, EX_USAGE, "--idempotency-time cannot be 0");
    server->api_token = read_given(api->token_path, API_TOKEN_VARIABLE, error);
    if (server->api_token && strcmp(server->api_token, server->dashboard.token) == 0)
        return fail(error, EX_CONFIG, "the API's token must differ from the dashboard's");
    return server->api_token ? 0 : -1;
}

/* A token that was given is a secret that stays out of logs. */
static void announce(const struct serve_settings *settings, const struct http *http,
                     const char *token)
{
    if (is_given(settings->token_path, TOKEN_VARIABLE))
        printf("%s\n", http_url(http));
    else
        printf("%s#token=%s\n", http_url(http), token);
    fflush(stdout);
    if (!http_is_on_loopback(http))
        fprintf(stderr, "queue-ctl: other hosts can connect, and HTTP hides nothing: outside a "
                        "network that you trust, put a TLS proxy in front\n");
}

static void stop(UNUSED evutil_socket_t signal, UNUSED short what, void *owner)
{
    struct server *server = owner;

    if (server->api)
        api_stop(server->api, &server->is_stopping);
    else
        server->is_stopping = true;
}

static bool take_at_once(struct evhttp_request *request, void *server)
{
    return api_take(((struct server *)server)->api, request);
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
    struct event *term = loop_on_signal(call->base, SIGTERM, stop, server);
    struct event *interrupt = loop_on_signal(call->base, SIGINT, stop, server);
    struct sd_notify *service = sd_notify_new(call->base);

    backend_refresh(server->dashboard.backend);
    announce(call->settings, server->http, server->dashboard.token);
    sd_notify_ready(service, http_url(server->http));
    http_wake_if_more(server->http);
    backend_run(server->dashboard.backend, answer_next, server, &server->is_stopping);
    event_base_loop(call->base, EVLOOP_NONBLOCK); /* sends the last replies */
    sd_notify_free(service);
    event_free(interrupt);
    event_free(term);
}

/* The usual limit of 1024 would leave none for Redis. */
static void allow_more_files(void)
{
    struct rlimit files;

    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

static int start(const struct invocation *call, struct serve_settings *settings,
                 struct server *server, struct error *error)
{
    struct http_settings listening = {settings->address, MAX_CONNECTIONS, MAX_BODY_BYTES,
                                      take_at_once, server};

    if (choose_tokens(settings, server, error) < 0)
        return -1;
    server->dashboard.backend = backend_new(call, error);
    if (!server->dashboard.backend)
        return -1;
    if (server->api_token) {
        server->api = api_new(server->dashboard.backend, &settings->api, server->api_token, error);
        if (!server->api)
            return -1;
        listening.max_connections = API_MAX_CONNECTIONS;
        listening.max_body_bytes = API_MAX_BODY_BYTES;
        allow_more_files();
    }
    server->http = http_listen(call->base, &listening, error);
    return server->http ? 0 : -1;
}

static struct serve_settings serve_settings = {.address = "8377", .api.key_life_ms = DAY_MS};

static int run_serve(const struct invocation *call, struct error *error)
{
    struct server server = {.dashboard.is_read_only = serve_settings.is_read_only};
    int status = start(call, &serve_settings, &server, error);

    if (status == 0)
        serve_until_stopped(call, &server);
    http_free(server.http);
    api_free(server.api);
    backend_free(server.dashboard.backend);
    accept_list_free(&serve_settings.api.accepted);
    free(server.api_token);
    free(server.dashboard.token);
    return status;
}

const struct verb verb_serve = {
    .syntax.name = "serve",
    .syntax.summary = "Serve the dashboard, /metrics, and an API for applications",
    .syntax.details =
        "It prints a link to open. Every request for data needs the token. If none is given, "
        "it makes one and puts it in the link.",
    .syntax.tables = {&serve_options, &api_options},
    .settings = &serve_settings,
    .shared_flags = TAKES_QUEUE,
    .connects_itself = true,
    .run = run_serve,
};
