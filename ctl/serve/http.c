#include "ctl/serve/http.h"

#include "base/clock.h"
#include "ctl/serve/refusal.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/listener.h>
#include <malloc.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>

enum {
    BACKLOG = 1024,
    SILENCE_SECONDS = 30,
    MAX_HEADER_BYTES = 32 << 10,
    DISCARD_MS = 5000, /* for a refused client to finish sending, and hear why */
    LAST_PORT = 65535,
    /* For unsent replies, besides the largest: one big download must not crowd out the rest. */
    MAX_HELD_BYTES = 8 << 20,
    /* A small kernel buffer lets a sweep soon tell a client that reads from a stalled one. */
    MAX_KERNEL_BYTES = 128 << 10,
    SWEEP_MS = 250,
    MAX_CROWDED_SWEEPS = 20, /* then even a client that still reads must make room */
};

struct connection {
    struct http *http;
    struct bufferevent *stream;     /* our own reference, which outlives evhttp's */
    uint64_t number;                /* of its latest event: its start, or a request */
    bool has_request;               /* from its arrival until its reply is sent */
    struct evhttp_request *waiting; /* for http_next_request */
    size_t reply_bytes;             /* all held until the last is sent */
    size_t unsent_bytes;            /* at the last sweep */
    struct event *discarding;       /* in place of the stream: see refusal.h */
    int64_t discard_until_ms;
};

struct http {
    struct evhttp *server;
    struct http_settings settings;
    char *url;
    bool is_on_loopback;
    struct connection *connections;
    size_t used_count; /* the places after these have never been used */
    size_t waiting_count;
    uint64_t event_count;
    struct timer *sweep;
    struct timer *wake;
    int crowded_sweeps; /* in a row, after which requests still waited for room */
    bool is_backed_up;  /* some of the waiting requests have found no room */
    bool has_freed;     /* anything since the last sweep */
};

#define FOR_EACH_CONNECTION(each, http)                                                            \
    for (struct connection * (each) = (http)->connections;                                         \
         (each) < (http)->connections + (http)->used_count; (each)++)

/* evhttp does not tell when a connection ends, but it takes its callbacks away. */
static bool is_open(const struct connection *connection)
{
    bufferevent_event_cb on_event = NULL;

    if (connection->stream)
        bufferevent_getcb(connection->stream, NULL, NULL, &on_event, NULL);
    return on_event;
}

static bool is_discarding(const struct connection *connection)
{
    return connection->discarding && monotonic_ms() < connection->discard_until_ms &&
           event_pending(connection->discarding, EV_READ, NULL);
}

/* A free place; else the connection that has been quiet longest, and if possible is owed nothing.
 */
static struct connection *place_for_new(struct http *http)
{
    struct connection *chosen = http->connections;

    FOR_EACH_CONNECTION (each, http) {
        if (!is_open(each) && !is_discarding(each))
            return each;
        if (each->has_request == chosen->has_request ? each->number < chosen->number
                                                     : chosen->has_request)
            chosen = each;
    }
    return http->used_count < http->settings.max_connections
               ? &http->connections[http->used_count++]
               : chosen;
}

static size_t unsent_bytes(const struct connection *connection)
{
    return connection->stream ? evbuffer_get_length(bufferevent_get_output(connection->stream)) : 0;
}

static size_t held_bytes(const struct connection *connection)
{
    return unsent_bytes(connection) > 0 ? connection->reply_bytes : 0;
}

static void on_output(UNUSED struct evbuffer *output, const struct evbuffer_cb_info *change,
                      void *owner)
{
    struct connection *connection = owner;

    if (change->n_added == 0)
        return;
    connection->reply_bytes = change->orig_size + change->n_added;
    connection->unsent_bytes = SIZE_MAX;
    if (!connection->has_request)
        timer_start_soon(connection->http->wake);
}

static struct evhttp_request *take_waiting(struct connection *connection)
{
    struct evhttp_request *request = connection->waiting;

    connection->waiting = NULL;
    if (--connection->http->waiting_count == 0)
        connection->http->is_backed_up = false;
    return request;
}

/* Ends the connection if it is open, and frees all that it holds. */
static void release(struct http *http, struct connection *connection)
{
    if (is_open(connection))
        bufferevent_trigger_event(connection->stream, BEV_EVENT_READING | BEV_EVENT_TIMEOUT, 0);
    /* evhttp keeps a request until it is answered, even with nobody left to hear. */
    if (connection->waiting)
        evhttp_send_reply(take_waiting(connection), HTTP_SERVUNAVAIL, NULL, NULL);
    if (connection->discarding)
        refusal_end(connection->discarding);
    if (connection->stream) {
        evbuffer_remove_cb(bufferevent_get_output(connection->stream), on_output, connection);
        bufferevent_decref(connection->stream);
        http->has_freed = true;
    }
    *connection = (struct connection){0};
}

/* It runs in the turn in which evhttp wrote a refusal, and so before that is sent. */
static void replace_refusals(void *owner)
{
    struct http *http = owner;

    FOR_EACH_CONNECTION (each, http) {
        if (!is_open(each) || each->has_request || !refusal_is_written(each->stream))
            continue;
        struct event *discarding = refusal_send(each->stream, http->settings.max_body_bytes);
        release(http, each);
        each->discarding = discarding;
        each->discard_until_ms = monotonic_ms() + DISCARD_MS;
    }
}

static struct connection *largest_reply(struct http *http)
{
    struct connection *largest = http->connections;

    FOR_EACH_CONNECTION (each, http)
        if (held_bytes(each) > held_bytes(largest))
            largest = each;
    return largest;
}

static bool has_room(struct http *http)
{
    size_t bytes = 0;

    FOR_EACH_CONNECTION (each, http)
        bytes += held_bytes(each);
    return bytes - held_bytes(largest_reply(http)) < MAX_HELD_BYTES;
}

/* While room is short the newest goes first, so that stalled clients do not stand in its way. */
struct evhttp_request *http_next_request(struct http *http)
{
    struct connection *next = NULL;

    if (http->waiting_count == 0)
        return NULL;
    if (!has_room(http)) {
        http->is_backed_up = true;
        return NULL;
    }
    FOR_EACH_CONNECTION (each, http)
        if (each->waiting && (!next || (each->number > next->number) == http->is_backed_up))
            next = each;
    return next ? take_waiting(next) : NULL;
}

void http_wake_if_more(struct http *http)
{
    if (http->waiting_count > 0 && has_room(http))
        timer_start_soon(http->wake);
}

static void on_reply_sent(UNUSED struct evhttp_request *request, void *connection)
{
    ((struct connection *)connection)->has_request = false;
}

static void on_request(struct evhttp_request *request, void *owner)
{
    struct http *http = owner;
    struct bufferevent *stream =
        evhttp_connection_get_bufferevent(evhttp_request_get_connection(request));
    struct connection *connection = http->connections;

    while (connection->stream != stream)
        connection++;
    connection->has_request = true;
    connection->number = http->event_count++;
    evhttp_request_set_on_complete_cb(request, on_reply_sent, connection);
    if (!http->settings.handler(request, http->settings.owner)) {
        connection->waiting = request;
        http->waiting_count++;
    }
}

/* Frees what is finished, and while there is no room, drops the clients that have stalled. */
static void sweep(void *owner)
{
    struct http *http = owner;
    bool is_crowded = !has_room(http);

    FOR_EACH_CONNECTION (each, http) {
        size_t unsent = unsent_bytes(each);
        bool has_stalled = is_crowded && unsent > 0 && unsent == each->unsent_bytes;
        if (is_open(each) ? has_stalled : !is_discarding(each)) {
            release(http, each);
            continue;
        }
        http->has_freed |= unsent == 0 && each->unsent_bytes > 0;
        each->unsent_bytes = unsent;
        timer_start(http->sweep, SWEEP_MS);
    }
    if (http->crowded_sweeps >= MAX_CROWDED_SWEEPS && !has_room(http))
        release(http, largest_reply(http));
#ifdef __GLIBC__
    if (http->has_freed)
        malloc_trim(0);
#endif
    http->has_freed = false;
    http->crowded_sweeps = http->is_backed_up ? http->crowded_sweeps + 1 : 0;
}

/* An old connection makes room for the newest, so stalled clients cannot lock others out. */
static struct bufferevent *admit(struct event_base *base, void *owner)
{
    struct http *http = owner;
    struct connection *slot = place_for_new(http);

    release(http, slot);
    if (!timer_is_running(http->sweep))
        timer_start(http->sweep, SWEEP_MS);
    slot->stream = allocated(bufferevent_socket_new(base, -1, 0));
    slot->http = http;
    slot->number = http->event_count++;
    allocated(evbuffer_add_cb(bufferevent_get_output(slot->stream), on_output, slot));
    bufferevent_incref(slot->stream);
    /* evhttp would go on reading from a client that never takes its reply. */
    bufferevent_setwatermark(slot->stream, EV_READ, 0,
                             MAX_HEADER_BYTES + http->settings.max_body_bytes);
    return slot->stream;
}

static struct addrinfo *resolve(const char *address, struct error *error)
{
    const char *colon = strrchr(address, ':');
    const char *port = colon ? colon + 1 : address;
    struct span host = colon ? span_between(address, colon) : SPAN("127.0.0.1");
    int64_t number;

    if (span_starts_with(host, SPAN("[")) && span_ends_with(host, SPAN("]")))
        host = span_between(host.data + 1, span_end(host) - 1);
    if (host.size == 0 || !span_to_count(span_of(port), &number) || number > LAST_PORT) {
        error_set(error, EX_USAGE, "--listen: \"%s\" is not like 8377, 0.0.0.0:8377 or [::1]:8377",
                  address);
        return NULL;
    }

    char *name = span_copy(host);
    struct addrinfo *found = NULL;
    int status = getaddrinfo(name, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (status != 0)
        error_set(error, EX_CONFIG, "--listen: %s: %s", name, gai_strerror(status));
    free(name);
    return status == 0 ? found : NULL;
}

static void describe_address(struct http *http, int fd)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";

    getsockname(fd, (struct sockaddr *)&address, &size);
    getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    http->is_on_loopback =
        span_starts_with(span_of(host), SPAN("127.")) || strcmp(host, "::1") == 0;
    if (address.ss_family == AF_INET6)
        http->url = text_format("http://[%s]:%s/", strcmp(host, "::") ? host : "::1", port);
    else
        http->url =
            text_format("http://%s:%s/", strcmp(host, "0.0.0.0") ? host : "127.0.0.1", port);
}

static struct evconnlistener *bind_to(struct event_base *base, const char *address,
                                      struct error *error)
{
    struct addrinfo *found = resolve(address, error);
    if (!found)
        return NULL;

    struct evconnlistener *listener = evconnlistener_new_bind(
        base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
        BACKLOG, found->ai_addr, (int)found->ai_addrlen);
    if (listener) {
        int fd = evconnlistener_get_fd(listener);
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){MAX_KERNEL_BYTES}, sizeof(int));
    } else {
        error_set(error, EX_CONFIG, "cannot listen on %s: %s; choose another with --listen",
                  address, strerror(errno));
    }
    freeaddrinfo(found);
    return listener;
}

struct http *http_listen(struct event_base *base, const struct http_settings *settings,
                         struct error *error)
{
    struct evconnlistener *listener = bind_to(base, settings->address, error);
    if (!listener)
        return NULL;

    struct http *http = allocate(1, sizeof *http);
    describe_address(http, evconnlistener_get_fd(listener));
    http->settings = *settings;
    http->connections = allocate(settings->max_connections, sizeof *http->connections);
    http->wake = timer_new(base, replace_refusals, http);
    http->sweep = timer_new(base, sweep, http);
    http->server = allocated(evhttp_new(base));
    evhttp_set_allowed_methods(http->server, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD | EVHTTP_REQ_POST |
                                                 EVHTTP_REQ_DELETE | EVHTTP_REQ_PUT |
                                                 EVHTTP_REQ_PATCH | EVHTTP_REQ_OPTIONS);
    evhttp_set_max_headers_size(http->server, MAX_HEADER_BYTES);
    evhttp_set_max_body_size(http->server, (ev_ssize_t)settings->max_body_bytes);
    evhttp_set_timeout(http->server, SILENCE_SECONDS);
    evhttp_set_bevcb(http->server, admit, http);
    evhttp_set_gencb(http->server, on_request, http);
    allocated(evhttp_bind_listener(http->server, listener));
    return http;
}

void http_free(struct http *http)
{
    if (!http)
        return;
    FOR_EACH_CONNECTION (each, http)
        release(http, each);
    evhttp_free(http->server);
    timer_free(http->sweep);
    timer_free(http->wake);
    free(http->connections);
    free(http->url);
    free(http);
}

const char *http_url(const struct http *http)
{
    return http->url;
}

bool http_is_on_loopback(const struct http *http)
{
    return http->is_on_loopback;
}

const char *http_header(struct evhttp_request *request, const char *name)
{
    return evhttp_find_header(evhttp_request_get_input_headers(request), name);
}

bool http_has_hung_up(struct evhttp_request *request)
{
    struct evhttp_connection *connection = evhttp_request_get_connection(request);
    if (!connection)
        return true;

    int fd = bufferevent_getfd(evhttp_connection_get_bufferevent(connection));
    return poll(&(struct pollfd){.fd = fd, .events = POLLRDHUP}, 1, 0) > 0;
}

void http_reply(struct evhttp_request *request, int status, const char *type, struct span body)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);

    evhttp_add_header(headers, "Content-Type", type);
    evhttp_add_header(headers, "Cache-Control", "no-store");
    evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
    evhttp_add_header(headers, "Referrer-Policy", "same-origin");
    evhttp_add_header(headers, "Content-Security-Policy",
                      "default-src 'self'; base-uri 'none'; form-action 'none'; "
                      "frame-ancestors 'none'; require-trusted-types-for 'script'");
    if (status == HTTP_UNAUTHORIZED)
        evhttp_add_header(headers, "WWW-Authenticate", "Bearer");
    if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
        evbuffer_add(evhttp_request_get_output_buffer(request), body.data, body.size);
    evhttp_send_reply(request, status, NULL, NULL);
}

void http_reply_json(struct evhttp_request *request, int status, json_t *value)
{
    struct buffer body = {0};

    json_write(&body, value);
    http_reply(request, status, HTTP_JSON_TYPE, buffer_span(&body));
    buffer_free(&body);
}

void http_refuse(struct evhttp_request *request, int status, const char *message)
{
    http_reply_json(request, status, JSON_OBJECT_OF({"error", json_c_text(message)}));
}
