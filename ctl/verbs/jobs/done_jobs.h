/* The part of `jobs` that lists done jobs. */
#pragma once

#include "ctl/verbs/jobs/listing.h"

/* Adds the queues' rows to the listing, and to `extents` a line on how far back each reaches. */
int list_done_jobs(struct listing *listing, char *const *names, struct buffer *extents,
                   struct error *error);
