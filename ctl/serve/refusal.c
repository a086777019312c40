#include "ctl/serve/refusal.h"

#include "base/buffer.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/http.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    DISCARDED_BYTES = 1 << 20 /* in one turn of the loop */
};

/* 0 if the output does not start with a status line. */
static int64_t status_written(struct bufferevent *stream)
{
    struct evbuffer_iovec first = {0};
    struct span word = NO_SPAN;
    int64_t status = 0;

    evbuffer_peek(bufferevent_get_output(stream), -1, NULL, &first, 1);
    struct span line = {first.iov_base, first.iov_len};
    span_split(&line, ' ', &word); /* the version */
    if (span_split(&line, ' ', &word))
        span_to_count(word, &status);
    return status;
}

bool refusal_is_written(struct bufferevent *stream)
{
    return status_written(stream) >= HTTP_BADREQUEST;
}

static void discard(evutil_socket_t fd, UNUSED short what, void *event)
{
    ssize_t size = recv(fd, NULL, DISCARDED_BYTES, MSG_TRUNC);

    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
        event_del(event);
}

struct event *refusal_send(struct bufferevent *stream, size_t max_body_bytes)
{
    bool is_too_large = status_written(stream) == HTTP_ENTITYTOOLARGE;
    char *cause =
        is_too_large ? text_format("the body is larger than the limit of %zu bytes", max_body_bytes)
                     : text_copy("the request is not valid HTTP, or its head is too long");
    char *body = text_format("{\"error\":\"%s\"}", cause);
    char *reply =
        text_format("HTTP/1.1 %s\r\nContent-Type: application/json\r\n"
                    "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
                    is_too_large ? "413 Content Too Large" : "400 Bad Request", strlen(body), body);
    int fd = fcntl(bufferevent_getfd(stream), F_DUPFD_CLOEXEC, 0);

    send(bufferevent_getfd(stream), reply, strlen(reply), 0);
    free(reply);
    free(body);
    free(cause);
    if (fd < 0)
        return NULL;

    struct event *discarding = allocated(event_new(
        bufferevent_get_base(stream), fd, EV_READ | EV_PERSIST, discard, event_self_cbarg()));
    event_add(discarding, NULL);
    return discarding;
}

void refusal_end(struct event *discarding)
{
    int fd = event_get_fd(discarding);

    event_free(discarding);
    close(fd);
}
