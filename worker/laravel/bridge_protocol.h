/* Acts on the lines of bridge.h. */
#pragma once

#include "worker/run/handler.h"

extern const struct handler_protocol bridge_protocol;

/* Tells the bridge, if it has asked, that Redis has the job's early outcome. */
void bridge_confirm(struct job *job);

/* Sends TERM to a bridge whose job wants it, now or when it says so. */
void bridge_interrupt(struct handler *handler);
