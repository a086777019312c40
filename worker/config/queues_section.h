/* The `queues` of queue.yaml, which declares settings of `queue-ctl limit`. */
#pragma once

#include "core/config/document.h"
#include "core/store/queue/settings/declaration.h"

/* `config` may be NULL, and keeps the strings. */
int queues_section_read(struct document *config, struct declarations *declarations,
                        struct error *error);
