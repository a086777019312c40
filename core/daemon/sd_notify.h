/* systemd's notify and watchdog protocol. Without NOTIFY_SOCKET, all of it does nothing. */
#pragma once

#include "core/loop/loop.h"

struct sd_notify;

/* Pings the watchdog from the loop, and unsets systemd's variables for children. */
struct sd_notify *sd_notify_new(struct event_base *base);
void sd_notify_free(struct sd_notify *notify);

/* At start, and after each sd_notify_reloading. `status` is one line for `systemctl status`. */
void sd_notify_ready(struct sd_notify *notify, const char *status);
void sd_notify_reloading(struct sd_notify *notify);
void sd_notify_stopping(struct sd_notify *notify);
