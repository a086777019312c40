/* How a batch is shown. */
#pragma once

#include "core/cli/table.h"
#include "core/store/flow/batches.h"

/* The dashboard's object. The job's name is cut at `max_text_bytes`. */
json_t *batch_view(const char *queue, const struct batch_status *batch, size_t max_text_bytes);

/* The same with what the columns need besides. */
json_t *batch_row(const char *queue, const struct batch_status *batch);
extern const struct column batch_columns[];
