/* A job for each item on stdin, in constant memory. */
#pragma once

#include "core/report/flow_wait.h"
#include "dispatch/data_template.h"
#include "dispatch/sender.h"
#include "dispatch/settings.h"

/*
 * A regular file is checked whole before any of it is queued. An error says what was queued. If the
 * jobs are a batch, it is opened before the first of them and closed after the last.
 * With --wait, `wait` shows how the batch is doing meanwhile.
 */
int bulk_dispatch(const struct dispatch_settings *settings, struct data_template *data_template,
                  struct sender *sender, struct flow_wait *wait, struct error *error);
