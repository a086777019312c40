/* The process: runs its pools until all have ended, and answers signals, systemd and queue-ctl. */
#pragma once

#include "core/config/options.h"
#include "core/loop/loop.h"

int worker_run(const struct command_line *line, struct event_base *base, struct error *error);
