#include "core/daemon/sd_notify.h"

#include "base/clock.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* Feedings to a watchdog period, so that one lost datagram does no harm. */
enum {
    FEEDINGS = 3
};

struct service {
    int socket;
    struct sockaddr_un address;
    socklen_t address_size;
    struct timer *feeding;
    int64_t feeding_interval_ms;
};

static void send_message(const struct service *service, struct span message)
{
    if (service)
        sendto(service->socket, message.data, message.size, MSG_DONTWAIT | MSG_NOSIGNAL,
               (const struct sockaddr *)&service->address, service->address_size);
}

static void feed_watchdog(void *owner)
{
    struct service *service = owner;

    send_message(service, SPAN("WATCHDOG=1"));
    timer_start(service->feeding, service->feeding_interval_ms);
}

static int64_t number_in(const char *variable, int64_t fallback)
{
    int64_t number;
    return span_to_count(span_of(getenv(variable)), &number) ? number : fallback;
}

static struct service *connect_to(struct event_base *base, struct span path)
{
    struct service *service = allocate(1, sizeof *service);
    int64_t period_us = number_in("WATCHDOG_USEC", 0);

    service->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    service->address.sun_family = AF_UNIX;
    memcpy(service->address.sun_path, path.data, path.size);
    if (*path.data == '@')
        *service->address.sun_path = '\0';
    service->address_size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + path.size);
    service->feeding = timer_new(base, feed_watchdog, service);
    service->feeding_interval_ms = larger(1, period_us / 1000 / FEEDINGS);
    if (period_us > 0 && number_in("WATCHDOG_PID", getpid()) == getpid())
        timer_start(service->feeding, service->feeding_interval_ms);
    return service;
}

struct service *service_new(struct event_base *base)
{
    struct span path = span_of(getenv("NOTIFY_SOCKET"));
    bool is_usable = path.size > 1 && path.size < sizeof((struct sockaddr_un){0}.sun_path);
    struct service *service = is_usable ? connect_to(base, path) : NULL;

    unsetenv("NOTIFY_SOCKET");
    unsetenv("WATCHDOG_USEC");
    unsetenv("WATCHDOG_PID");
    return service;
}

void service_free(struct service *service)
{
    if (!service)
        return;
    close(service->socket);
    timer_free(service->feeding);
    free(service);
}

void service_ready(struct service *service, const char *status)
{
    struct buffer message = {0};

    buffer_add(&message, SPAN("READY=1\nSTATUS="));
    text_add_printable(&message, span_of(status));
    send_message(service, buffer_span(&message));
    buffer_free(&message);
}

void service_reloading(struct service *service)
{
    char *message = text_format("RELOADING=1\nMONOTONIC_USEC=%" PRId64, monotonic_us());

    send_message(service, span_of(message));
    free(message);
}

void service_stopping(struct service *service)
{
    send_message(service, SPAN("STOPPING=1\nSTATUS=waiting for what is running to end"));
}
