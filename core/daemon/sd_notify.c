#include "core/daemon/sd_notify.h"

#include "base/clock.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* Keep-alive messages in each watchdog period, so that one lost datagram does no harm. */
enum {
    PINGS_PER_PERIOD = 3
};

struct sd_notify {
    int socket;
    struct sockaddr_un address;
    socklen_t address_size;
    struct timer *next_ping;
    int64_t ping_interval_ms;
};

static void send_message(const struct sd_notify *notify, struct span message)
{
    if (notify)
        sendto(notify->socket, message.data, message.size, MSG_DONTWAIT | MSG_NOSIGNAL,
               (const struct sockaddr *)&notify->address, notify->address_size);
}

static void ping_watchdog(void *owner)
{
    struct sd_notify *notify = owner;

    send_message(notify, SPAN("WATCHDOG=1"));
    timer_start(notify->next_ping, notify->ping_interval_ms);
}

static int64_t number_in(const char *variable, int64_t fallback)
{
    int64_t number;
    return span_to_count(span_of(getenv(variable)), &number) ? number : fallback;
}

static struct sd_notify *connect_to(struct event_base *base, struct span path)
{
    struct sd_notify *notify = allocate(1, sizeof *notify);
    int64_t period_us = number_in("WATCHDOG_USEC", 0);

    notify->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    notify->address.sun_family = AF_UNIX;
    memcpy(notify->address.sun_path, path.data, path.size);
    if (*path.data == '@')
        *notify->address.sun_path = '\0';
    notify->address_size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + path.size);
    notify->next_ping = timer_new(base, ping_watchdog, notify);
    notify->ping_interval_ms = larger(1, period_us / 1000 / PINGS_PER_PERIOD);
    if (period_us > 0 && number_in("WATCHDOG_PID", getpid()) == getpid())
        timer_start(notify->next_ping, notify->ping_interval_ms);
    return notify;
}

struct sd_notify *sd_notify_new(struct event_base *base)
{
    struct span path = span_of(getenv("NOTIFY_SOCKET"));
    bool is_usable = path.size > 1 && path.size < sizeof((struct sockaddr_un){0}.sun_path);
    struct sd_notify *notify = is_usable ? connect_to(base, path) : NULL;

    unsetenv("NOTIFY_SOCKET");
    unsetenv("WATCHDOG_USEC");
    unsetenv("WATCHDOG_PID");
    return notify;
}

void sd_notify_free(struct sd_notify *notify)
{
    if (!notify)
        return;
    close(notify->socket);
    timer_free(notify->next_ping);
    free(notify);
}

void sd_notify_ready(struct sd_notify *notify, const char *status)
{
    struct buffer message = {0};

    buffer_add(&message, SPAN("READY=1\nSTATUS="));
    text_add_printable(&message, span_of(status));
    send_message(notify, buffer_span(&message));
    buffer_free(&message);
}

void sd_notify_reloading(struct sd_notify *notify)
{
    char *message = text_format("RELOADING=1\nMONOTONIC_USEC=%" PRId64, monotonic_us());

    send_message(notify, span_of(message));
    free(message);
}

void sd_notify_stopping(struct sd_notify *notify)
{
    send_message(notify, SPAN("STOPPING=1\nSTATUS=waiting for what is running to end"));
}
