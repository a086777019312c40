/* A job for each item on stdin, in constant memory. */
#pragma once

#include "core/report/flow_wait.h"
#include "dispatch/data_template.h"
#include "dispatch/sender.h"

struct bulk_settings {
    char separator;
    bool has_terminal; /* on stderr, for hints and progress */
    bool prints_batch_id;
    struct flow_wait *wait; /* of the batch, to show how it is doing meanwhile; or NULL */
};

/*
 * A regular file is checked whole before any of it is queued. An error says what was queued. If the
 * jobs are a batch, it is opened before the first of them and closed after the last.
 */
int bulk_dispatch(struct data_template *data_template, struct sender *sender,
                  const struct bulk_settings *settings, struct error *error);
