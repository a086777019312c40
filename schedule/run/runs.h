/* The runs that a scheduler has in hand, and which of them wait for which. */
#pragma once

#include "schedule/run/run.h"

struct runs;

/* `on_empty` is called whenever the last run has ended. */
struct runs *runs_new(struct site *site, void (*on_empty)(void *owner), void *owner);

/* There must be none left. */
void runs_free(struct runs *runs);

/* Add those that are due together, in order, and then start them. */
void runs_add(struct runs *runs, const struct run_spec *spec);

/* Each waits for those before it that are not in the background. */
void runs_start_added(struct runs *runs);

size_t runs_count(const struct runs *runs);
void runs_each(struct runs *runs, void (*act)(struct run *run));
