/* What routes do in place of asking Redis when a request says store=app: see ../app_store.h. */
#pragma once

#include "core/report/app_failed.h"
#include "ctl/serve/exchange.h"

bool is_for_app(const struct exchange *exchange);

/*
 * As failed_walk, for one page from the parameter "cursor" and up to "until". Sets the reply's
 * "cursor" and "read". A retry here and below may add "refused", a count, and a "refusal".
 */
int app_walk_page(struct exchange *exchange, struct failed_walk *walk, struct error *error);

/* As failed_act. */
int app_act(struct exchange *exchange, enum failed_action action, const struct failure *failures,
            size_t count, int64_t *acted_count, struct error *error);

/* As failed_read, with the exchange as the owner. */
int app_read(struct exchange *exchange, const char *id,
             void (*visit)(void *owner, const struct failed_record *record), struct error *error);

int answer_app_batches(struct exchange *exchange, struct error *error);
int answer_app_cancel_batch(struct exchange *exchange, struct error *error);
