#include "core/redis/connection/link.h"

#include "base/clock.h"
#include "base/units.h"
#include "core/loop/stream.h"
#include "core/redis/connection/dial.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    LARGE_REQUEST_BYTES = 1 << 20,
};

struct redis_link {
    const struct link_settings *settings;
    struct endpoint endpoint;
    link_interceptor *interceptor;
    void *owner;

    struct dial *dial;
    struct stream *stream;
    struct tls_session *tls;
    struct buffer plain; /* on its way into or out of TLS */
    redisReader *reader;
    bool is_open;                /* the handshake has been answered */
    struct request_list waiting; /* for it to open */
    struct request_list sent;    /* the handshake's until then */

    struct timer *watchdog;
    int64_t progress_ms; /* when we last heard from the server, or began to wait for it */
    uint64_t progress_sent;
    int64_t steady_since_ms;
};

static void disconnect(struct redis_link *link)
{
    dial_free(link->dial);
    stream_free(link->stream);
    tls_session_free(link->tls);
    buffer_free(&link->plain);
    redisReaderFree(link->reader);
    link->dial = NULL;
    link->stream = NULL;
    link->tls = NULL;
    link->reader = NULL;
    link->is_open = false;
    link->steady_since_ms = NEVER;
    timer_stop(link->watchdog);
}

static void fail_request(struct redis_link *link, struct redis_request *request,
                         struct redis_result result)
{
    if (!link->interceptor || !link->interceptor(link->owner, link, request, &result))
        redis_request_finish(request, result);
    else
        freeReplyObject(result.reply);
}

/* `failure` is for the requests that cannot have run. Callbacks may send again, to `next`. */
static void fail_connection(struct redis_link *link, struct redis_result failure,
                            const struct endpoint *next)
{
    char *problem = failure.outcome == REDIS_REFUSED
                        ? text_copy(failure.problem)
                        : text_format("%s %s at %s: %s", link->is_open ? "lost" : "cannot reach",
                                      link->settings->title, endpoint_text(&link->endpoint).text,
                                      failure.problem);
    uint64_t sent_bytes = link->is_open ? stream_sent(link->stream) : 0;
    struct request_list failed = STAILQ_HEAD_INITIALIZER(failed);

    STAILQ_CONCAT(&failed, &link->sent);
    STAILQ_CONCAT(&failed, &link->waiting);
    disconnect(link);
    if (next)
        link->endpoint = *next;

    for (struct redis_request *request; (request = request_list_take(&failed));) {
        struct redis_result result = failure;
        result.problem = problem;
        if (request->unreplicated || (request->wire_end > 0 && request->wire_end <= sent_bytes))
            result.outcome = REDIS_IN_DOUBT;
        fail_request(link, request, result);
    }
    free(problem);
}

void link_drop(struct redis_link *link, const char *cause)
{
    fail_connection(link, (struct redis_result){.outcome = REDIS_UNSENT, .problem = cause}, NULL);
}

static void start_waiting(struct redis_link *link)
{
    link->progress_ms = monotonic_ms();
    if (!timer_is_running(link->watchdog))
        timer_start(link->watchdog, link->settings->timeout_ms);
}

/* A large request that has left since the last check may have taken all that time to. */
static bool has_been_sending(const struct redis_link *link, const struct redis_request *first)
{
    uint64_t sent = stream_sent(link->stream);

    return link->progress_sent < first->wire_end && link->progress_sent != sent &&
           (sent < stream_added(link->stream) || first->arguments.size >= LARGE_REQUEST_BYTES);
}

static void check_progress(void *owner)
{
    struct redis_link *link = owner;
    const struct redis_request *first = STAILQ_FIRST(&link->sent);
    int64_t timeout_ms = link->settings->timeout_ms;

    if (link->is_open && !first)
        return;
    if (first && has_been_sending(link, first)) {
        link->progress_sent = stream_sent(link->stream);
        link->progress_ms = monotonic_ms();
    }

    int64_t deadline_ms = link->progress_ms + timeout_ms + (first ? first->blocks_ms : 0);
    if (monotonic_ms() < deadline_ms) {
        timer_start_at(link->watchdog, deadline_ms);
        return;
    }
    char *cause =
        text_format("no answer%s for %s", link->tls && !tls_is_ready(link->tls) ? " to TLS" : "",
                    duration_text(timeout_ms).text);
    link_drop(link, cause);
    free(cause);
}

static void put_on_wire(struct redis_link *link, struct redis_request *request)
{
    if (STAILQ_EMPTY(&link->sent))
        start_waiting(link);
    redis_request_write(request, link->tls ? &link->plain : stream_output(link->stream));
    if (link->tls) {
        tls_send(link->tls, buffer_span(&link->plain), stream_output(link->stream));
        buffer_clear(&link->plain);
    }
    request->wire_end = stream_added(link->stream);
    STAILQ_INSERT_TAIL(&link->sent, request, next);
}

static void transmit(struct redis_link *link, struct redis_request *request)
{
    if (request->is_asking)
        put_on_wire(link, redis_command("ASKING"));
    put_on_wire(link, request);
}

static void open_if_ready(struct redis_link *link)
{
    if (!STAILQ_EMPTY(&link->sent))
        return;
    link->is_open = true;
    link->steady_since_ms = monotonic_ms();
    for (struct redis_request *request; (request = request_list_take(&link->waiting));)
        transmit(link, request);
}

/* Nothing else is sent until this is answered, or it could run in the wrong place. */
static void start_handshake(struct redis_link *link)
{
    const struct link_settings *settings = link->settings;

    if (settings->login->password) {
        struct redis_request *auth = redis_command("AUTH");
        if (settings->login->username)
            redis_add(auth, span_of(settings->login->username));
        redis_add(auth, span_of(settings->login->password));
        transmit(link, auth);
    }
    if (settings->database) {
        struct redis_request *select = redis_command("SELECT");
        redis_add_integer(select, settings->database);
        transmit(link, select);
    }
    if (settings->needs_primary)
        transmit(link, redis_command("ROLE"));
    open_if_ready(link);
}

static void on_handshake_reply(struct redis_link *link, const redisReply *reply)
{
    const redisReply *role = reply_at(reply, 0);

    if (reply->type == REDIS_REPLY_ERROR)
        fail_connection(
            link, (struct redis_result){.outcome = REDIS_REFUSED, .problem = reply->str}, NULL);
    else if (role && !span_equals(reply_span(role), SPAN("master")))
        link_drop(link, "it is not the primary");
    else
        open_if_ready(link);
}

/* WAIT counts only for what its own connection has written. */
static void await_replicas(struct redis_link *link, struct redis_request *request,
                           redisReply *reply)
{
    request->unreplicated = reply;
    request->blocks_ms = link->settings->timeout_ms / 2;
    put_on_wire(link, request);
}

static void on_wait_reply(struct redis_request *request, const redisReply *count)
{
    struct redis_result result = {.outcome = REDIS_ANSWERED, .reply = request->unreplicated};
    char *problem = NULL;

    if (count->type == REDIS_REPLY_ERROR)
        problem =
            text_format("Redis took the write, but would not wait for replicas (%s)", count->str);
    else if (reply_integer(count) < request->replicas)
        problem = text_format(
            "Redis took the write, but only %" PRId64 " of %" PRId64 " replicas had it after %s",
            reply_integer(count), request->replicas, duration_text(request->blocks_ms).text);
    if (problem)
        result = (struct redis_result){.outcome = REDIS_IN_DOUBT, .problem = problem};
    else
        request->unreplicated = NULL;
    redis_request_finish(request, result);
    free(problem);
}

static void on_error_reply(struct redis_link *link, struct redis_request *request,
                           redisReply *reply)
{
    struct redis_result result = {.outcome = REDIS_REFUSED, .reply = reply, .problem = reply->str};

    if (request->script && !request->needs_source && redis_refused_with(&result, "NOSCRIPT")) {
        request->needs_source = true;
        transmit(link, request);
        freeReplyObject(reply);
        return;
    }
    /* Neither one bad key nor a full server keeps other lease holders from renewing. */
    if (!strstr(result.problem, "WRONGTYPE ") && !strstr(result.problem, "OOM "))
        link_note_break(link);

    /* By now the same name may lead to the new primary. */
    if (redis_result_is_demotion(&result))
        link_drop(link, "it has become a replica");
    fail_request(link, request, result);
}

static void deliver(struct redis_link *link, struct redis_request *request, redisReply *reply)
{
    if (!link->is_open) {
        redis_request_free(request);
        on_handshake_reply(link, reply);
        freeReplyObject(reply);
    } else if (request->unreplicated) {
        on_wait_reply(request, reply);
        freeReplyObject(reply);
    } else if (reply->type == REDIS_REPLY_ERROR) {
        on_error_reply(link, request, reply);
    } else if (request->replicas > 0) {
        await_replicas(link, request, reply);
    } else {
        redis_request_finish(request,
                             (struct redis_result){.outcome = REDIS_ANSWERED, .reply = reply});
    }
}

static void renew_reader(struct redis_link *link)
{
    redisReaderFree(link->reader);
    link->reader = allocated(redisReaderCreate());
    link->reader->maxbuf = 4 << 20;
}

static void read_replies(struct redis_link *link)
{
    bool is_oversized = link->reader && link->reader->len > link->reader->maxbuf;

    while (link->reader) {
        void *reply = NULL;
        if (redisReaderGetReply(link->reader, &reply) != REDIS_OK) {
            if (link->reader->err == REDIS_ERR_OOM)
                allocated(NULL); /* ends the process, like any allocation that fails */
            link_drop(link, "what answers there does not speak Redis's protocol (for TLS, use "
                            "rediss://)");
            return;
        }
        if (!reply) {
            /* hiredis would keep the room of a huge reply until the next one comes. */
            if (is_oversized && link->reader->ridx < 0 && link->reader->pos == link->reader->len)
                renew_reader(link);
            return;
        }

        struct redis_request *request = request_list_take(&link->sent);
        if (request) {
            deliver(link, request, reply);
        } else {
            const char *text = reply_span(reply).data;
            link_drop(link, text ? text : "it answered what was not asked");
            freeReplyObject(reply);
        }
    }
}

static void decrypt(struct redis_link *link, struct span bytes)
{
    bool was_ready = tls_is_ready(link->tls);
    struct error error;

    if (tls_receive(link->tls, bytes, &link->plain, &error) < 0) {
        struct redis_result failure = {
            .outcome = REDIS_UNSENT,
            .problem = error.message,
            .is_lasting = error.status == EX_CONFIG,
        };
        fail_connection(link, failure, NULL);
        return;
    }
    redisReaderFeed(link->reader, link->plain.data, link->plain.size);
    buffer_clear(&link->plain);
    if (tls_has_output(link->tls))
        tls_send(link->tls, NO_SPAN, stream_output(link->stream));
    if (!was_ready && tls_is_ready(link->tls))
        start_handshake(link);
}

static void on_data(void *owner, struct span bytes)
{
    struct redis_link *link = owner;

    link->progress_ms = monotonic_ms();
    if (link->tls)
        decrypt(link, bytes);
    else
        redisReaderFeed(link->reader, bytes.data, bytes.size);
    read_replies(link);
}

static void on_close(void *owner, int cause)
{
    struct redis_result failure = {
        .outcome = REDIS_UNSENT,
        .problem = cause ? strerror(cause) : "it closed the connection",
        .is_hang_up = true,
    };
    fail_connection(owner, failure, NULL);
}

static void on_dialled(void *owner, int fd, const char *problem)
{
    static const struct stream_listener listener = {on_data, on_close};
    struct redis_link *link = owner;
    const struct link_settings *settings = link->settings;
    struct error error;

    if (fd < 0) {
        link_drop(link, problem);
        return;
    }
    dial_free(link->dial);
    link->dial = NULL;
    link->stream = stream_new(settings->base, fd, &listener, link);
    renew_reader(link);
    link->progress_sent = 0;
    if (!settings->tls) {
        start_handshake(link);
        return;
    }

    link->tls = tls_session_new(settings->tls, link->endpoint.host, &error);
    if (link->tls)
        decrypt(link, NO_SPAN);
    else
        link_drop(link, error.message);
}

struct redis_link *link_new(const struct link_settings *settings, const struct endpoint *endpoint)
{
    struct redis_link *link = allocate(1, sizeof *link);

    link->settings = settings;
    link->endpoint = *endpoint;
    link->watchdog = timer_new(settings->base, check_progress, link);
    link->steady_since_ms = NEVER;
    STAILQ_INIT(&link->waiting);
    STAILQ_INIT(&link->sent);
    return link;
}

void link_free(struct redis_link *link)
{
    if (!link)
        return;
    disconnect(link);
    request_list_free(&link->sent);
    request_list_free(&link->waiting);
    timer_free(link->watchdog);
    free(link);
}

void link_intercept(struct redis_link *link, link_interceptor *interceptor, void *owner)
{
    link->interceptor = interceptor;
    link->owner = owner;
}

void link_send(struct redis_link *link, struct redis_request *request)
{
    if (link->is_open) {
        transmit(link, request);
        return;
    }
    request->wire_end = 0;
    STAILQ_INSERT_TAIL(&link->waiting, request, next);
    if (!link_is_active(link)) {
        start_waiting(link);
        link->dial = dial_start(link->settings->base, &link->endpoint, on_dialled, link);
    }
}

void link_move(struct redis_link *link, const struct endpoint *endpoint)
{
    struct redis_result failure = {.outcome = REDIS_UNSENT, .problem = "another has replaced it"};

    if (!endpoint_equals(&link->endpoint, endpoint))
        fail_connection(link, failure, endpoint);
}

const struct endpoint *link_endpoint(const struct redis_link *link)
{
    return &link->endpoint;
}

bool link_is_active(const struct redis_link *link)
{
    return link->dial || link->stream;
}

int64_t link_silence_ms(const struct redis_link *link)
{
    bool is_waiting = !STAILQ_EMPTY(&link->sent) || !STAILQ_EMPTY(&link->waiting);
    return is_waiting ? monotonic_ms() - link->progress_ms : -1;
}

int64_t link_steady_since_ms(const struct redis_link *link)
{
    return link->steady_since_ms;
}

void link_note_break(struct redis_link *link)
{
    if (link->is_open)
        link->steady_since_ms = monotonic_ms();
}
