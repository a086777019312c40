/* A scheduler's unfinished runs, and the order in which they start. */
#pragma once

#include "schedule/run/run.h"

/* Set only `context`. It holds no memory once the runs are over. */
struct runs {
    struct context *context;
    LIST_HEAD(, runs_member) members;
    struct runs_member *first_added;
    struct runs_member *last_added;
};

/* Add those that are due together, in order, and then start them. */
void runs_add(struct runs *runs, const struct run_spec *spec);

/* Each waits for those before it that are not in the background. */
void runs_start_added(struct runs *runs);

void runs_each(struct runs *runs, void (*act)(struct run *run));
