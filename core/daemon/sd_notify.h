/* systemd's notify and watchdog protocol. Without NOTIFY_SOCKET, all of it does nothing. */
#pragma once

#include "core/loop/loop.h"

struct service;

/* Feeds the watchdog from the loop, and takes systemd's variables out of children's sight. */
struct service *service_new(struct event_base *base);
void service_free(struct service *service);

/* At start, and after each service_reloading. `status` is one line for `systemctl status`. */
void service_ready(struct service *service, const char *status);
void service_reloading(struct service *service);
void service_stopping(struct service *service);
