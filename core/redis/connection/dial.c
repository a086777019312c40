#include "core/redis/connection/dial.h"

#include "base/memory.h"

#include <errno.h>
#include <event2/dns.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/un.h>
#include <unistd.h>

/* An address that is silent for this long is joined by the next, and the first to connect wins. */
enum {
    HEAD_START_MS = 250
};

/* A look-up outlives a cancelled dial, because evdns calls back later even then. */
struct lookup {
    struct dial *dial; /* NULL once cancelled */
    struct evdns_base *dns;
    struct timer *cleanup;
};

/* A socket that is connecting to one address. */
struct attempt {
    struct dial *dial;
    struct event *writable;
    LIST_ENTRY(attempt) next;
};

struct dial {
    struct event_base *base;
    struct lookup *lookup;
    struct evutil_addrinfo *addresses;
    struct evutil_addrinfo *untried;
    LIST_HEAD(, attempt) attempts;
    const char *problem;
    struct timer *step;
    dial_callback *callback;
    void *owner;
};

/* Returns its socket. */
static int end_attempt(struct attempt *attempt)
{
    int fd = event_get_fd(attempt->writable);

    LIST_REMOVE(attempt, next);
    event_free(attempt->writable);
    free(attempt);
    return fd;
}

static void on_writable(evutil_socket_t fd, UNUSED short what, void *owner)
{
    struct dial *dial = ((struct attempt *)owner)->dial;
    int cause = 0;

    end_attempt(owner);
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    if (cause == 0) {
        dial->callback(dial->owner, fd, NULL);
        return;
    }
    close(fd);
    dial->problem = strerror(cause);
    timer_start_soon(dial->step);
}

static bool start_attempt(struct dial *dial, const struct sockaddr *address, socklen_t size)
{
    int fd = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd < 0 || (connect(fd, address, size) < 0 && errno != EINPROGRESS)) {
        dial->problem = strerror(errno);
        if (fd >= 0)
            close(fd);
        return false;
    }
    if (address->sa_family != AF_UNIX)
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));

    struct attempt *attempt = allocate(1, sizeof *attempt);
    attempt->dial = dial;
    attempt->writable = allocated(event_new(dial->base, fd, EV_WRITE, on_writable, attempt));
    event_add(attempt->writable, NULL);
    LIST_INSERT_HEAD(&dial->attempts, attempt, next);
    return true;
}

/* Tries one more address, or gives up if every one has failed. */
static void step(void *owner)
{
    struct dial *dial = owner;

    while (dial->untried) {
        const struct evutil_addrinfo *address = dial->untried;
        dial->untried = address->ai_next;
        if (start_attempt(dial, address->ai_addr, address->ai_addrlen)) {
            timer_start(dial->step, HEAD_START_MS);
            return;
        }
    }
    if (LIST_EMPTY(&dial->attempts))
        dial->callback(dial->owner, -1, dial->problem);
}

static void free_lookup(void *owner)
{
    struct lookup *lookup = owner;

    if (lookup->dns)
        evdns_base_free(lookup->dns, 0);
    timer_free(lookup->cleanup);
    free(lookup);
}

static void on_resolved(int status, struct evutil_addrinfo *addresses, void *owner)
{
    struct lookup *lookup = owner;
    struct dial *dial = lookup->dial;

    timer_start_soon(lookup->cleanup);
    if (!dial) {
        if (addresses)
            evutil_freeaddrinfo(addresses);
        return;
    }
    dial->lookup = NULL;
    dial->addresses = dial->untried = addresses;
    dial->problem = evutil_gai_strerror(status);
    timer_start_soon(dial->step);
}

static void resolve(struct dial *dial, const struct endpoint *endpoint)
{
    struct evutil_addrinfo hints = {
        .ai_flags = EVUTIL_AI_NUMERICHOST,
        .ai_socktype = SOCK_STREAM,
        .ai_protocol = IPPROTO_TCP,
    };
    char port[8];

    snprintf(port, sizeof port, "%d", endpoint->port);
    if (evutil_getaddrinfo(endpoint->host, port, &hints, &dial->addresses) == 0) {
        dial->untried = dial->addresses;
        timer_start_soon(dial->step);
        return;
    }

    struct lookup *lookup = dial->lookup = allocate(1, sizeof *lookup);
    lookup->dial = dial;
    lookup->cleanup = timer_new(dial->base, free_lookup, lookup);
    lookup->dns = evdns_base_new(dial->base, 0);
    hints.ai_flags = 0;
    if (!lookup->dns) {
        on_resolved(EVUTIL_EAI_FAIL, NULL, lookup);
        return;
    }
    evdns_base_resolv_conf_parse(lookup->dns, DNS_OPTIONS_ALL, "/etc/resolv.conf");
    evdns_getaddrinfo(lookup->dns, endpoint->host, port, &hints, on_resolved, lookup);
}

struct dial *dial_start(struct event_base *base, const struct endpoint *endpoint,
                        dial_callback *callback, void *owner)
{
    struct dial *dial = allocate(1, sizeof *dial);

    *dial = (struct dial){.base = base, .callback = callback, .owner = owner};
    dial->step = timer_new(base, step, dial);
    if (endpoint->port) {
        resolve(dial, endpoint);
        return dial;
    }

    struct sockaddr_un local = {.sun_family = AF_UNIX};
    memcpy(local.sun_path, endpoint->host, strlen(endpoint->host));
    if (!start_attempt(dial, (struct sockaddr *)&local, sizeof local))
        timer_start_soon(dial->step);
    return dial;
}

void dial_free(struct dial *dial)
{
    if (!dial)
        return;
    if (dial->lookup)
        dial->lookup->dial = NULL;
    if (dial->addresses)
        evutil_freeaddrinfo(dial->addresses);
    for (struct attempt *attempt, *next = LIST_FIRST(&dial->attempts); (attempt = next);) {
        next = LIST_NEXT(attempt, next);
        close(end_attempt(attempt));
    }
    timer_free(dial->step);
    free(dial);
}
