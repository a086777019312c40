/* What routes do in place of asking Redis when a request says store=app: see ../app_store.h. */
#pragma once

#include "core/report/app_failed.h"
#include "ctl/serve/exchange.h"

bool is_for_app(const struct exchange *exchange);

/*
 * Walks a page of the queue's failed jobs, from the parameter "cursor" and up to "until". Adds
 * "cursor" and "read" to the reply, and what became of an action.
 */
int app_walk_page(struct exchange *exchange, struct failed_walk *walk, int64_t page_size,
                  struct error *error);

/* Walks the whole records that have these ids, which end in NULL. */
int app_walk_ids(struct exchange *exchange, struct failed_walk *walk, char *const *ids,
                 struct error *error);

int answer_app_batches(struct exchange *exchange, struct error *error);
int answer_app_cancel_batch(struct exchange *exchange, struct error *error);
