/* A scheduler's unfinished runs, and the order in which they start. */
#pragma once

#include "schedule/run/run.h"

struct runs;

struct runs *runs_new(struct context *context);

/* There must be none left. */
void runs_free(struct runs *runs);

/* Add those that are due together, in order, and then start them. */
void runs_add(struct runs *runs, const struct run_spec *spec);

/* Each waits for those before it that are not in the background. */
void runs_start_added(struct runs *runs);

bool runs_are_over(const struct runs *runs);
void runs_each(struct runs *runs, void (*act)(struct run *run));
