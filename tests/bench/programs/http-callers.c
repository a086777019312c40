/*
 * http-callers PORT TOKEN CALLERS JOBS BODY [keyed]
 *
 * Each caller has a connection on loopback, and posts BODY again once it has the last reply. With
 * "keyed", each request has an Idempotency-Key of its own. Prints the seconds that all took.
 */
#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_CALLERS = 256,
    MAX_MESSAGE_BYTES = 4096,
};

struct caller {
    int fd;
    char reply[MAX_MESSAGE_BYTES];
    size_t size;
};

static struct caller callers[MAX_CALLERS];
static const char *token, *body;
static bool is_keyed;

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void join(struct caller *caller, long port, int epoll)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};

    caller->fd = socket(AF_INET, SOCK_STREAM, 0);
    if (caller->fd < 0 || connect(caller->fd, (struct sockaddr *)&address, sizeof address) < 0)
        err(1, "connect");
    setsockopt(caller->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    epoll_ctl(epoll, EPOLL_CTL_ADD, caller->fd, &(struct epoll_event){EPOLLIN, {.ptr = caller}});
}

static void post(struct caller *caller, long number)
{
    char request[MAX_MESSAGE_BYTES];
    int size = snprintf(request, sizeof request,
                        "POST /v1/jobs HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n"
                        "%s: %ld\r\nContent-Length: %zu\r\n\r\n%s",
                        token, is_keyed ? "Idempotency-Key" : "Number", number, strlen(body), body);

    caller->size = 0;
    if (size >= MAX_MESSAGE_BYTES || write(caller->fd, request, (size_t)size) != size)
        errx(1, "cannot send the request");
}

/* The only brace that closes in a reply is its last byte. */
static bool has_whole_reply(struct caller *caller)
{
    ssize_t size =
        read(caller->fd, caller->reply + caller->size, sizeof caller->reply - caller->size);

    if (size <= 0)
        errx(1, "the server closed the connection");
    caller->size += (size_t)size;
    if (caller->reply[caller->size - 1] != '}')
        return false;
    if (strncmp(caller->reply, "HTTP/1.1 201", strlen("HTTP/1.1 201")) != 0)
        errx(1, "%.*s", (int)caller->size, caller->reply);
    return true;
}

int main(int argc, char **argv)
{
    if (argc < 6)
        errx(1, "usage: http-callers PORT TOKEN CALLERS JOBS BODY [keyed]");

    long count = strtol(argv[3], NULL, 10), jobs = strtol(argv[4], NULL, 10), sent = 0;
    int epoll = epoll_create1(0);
    token = argv[2];
    body = argv[5];
    is_keyed = argc > 6;
    if (count < 1 || count > MAX_CALLERS)
        errx(1, "CALLERS must be 1 to %d", MAX_CALLERS);
    for (long i = 0; i < count; i++)
        join(&callers[i], strtol(argv[1], NULL, 10), epoll);

    double start = now();
    for (; sent < count && sent < jobs; sent++)
        post(&callers[sent], sent);
    for (long answered = 0; answered < jobs;) {
        struct epoll_event events[MAX_CALLERS];
        int ready = epoll_wait(epoll, events, MAX_CALLERS, -1);

        for (int i = 0; i < ready; i++) {
            if (!has_whole_reply(events[i].data.ptr))
                continue;
            answered++;
            if (sent < jobs)
                post(events[i].data.ptr, sent++);
        }
    }
    printf("%f\n", now() - start);
    return 0;
}
