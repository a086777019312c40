/* Brings a pool the jobs that are pushed under its queues' other spelling: see proto/keys.h. */
#pragma once

#include "core/store/store.h"

struct other_spelling;

/*
 * Runs the loop until it has brought those that wait now, so that the pool does not find its
 * queues empty. Returns NULL if each of the queues, which stand between commas, has one spelling.
 */
struct other_spelling *other_spelling_start(struct event_base *base, struct store *store,
                                            const char *queues);

/* Only with the store, whose replies would call back into it. */
void other_spelling_free(struct other_spelling *other);
