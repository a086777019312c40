/* Has a Laravel application free the locks, and count off the batches, of jobs that were deleted.
 */
#pragma once

#include "core/store/queue/jobs/jobs.h"

struct app_cancelled {
    struct deletion_listener listener; /* for the calls that delete */
    const struct store *store;
    struct event_base *base; /* set it to have that loop run while PHP works */
    struct buffer rows;      /* that PHP has yet to see */
    int64_t untold_count;    /* of PHP's jobs, if the store has no application */
    struct error error;
    int status;
};

/* What to say of `untold_count`. */
#define APP_CANCELLED_UNTOLD                                                                       \
    "any unique lock or batch of a deleted PHP job was left as it was, because no Laravel "        \
    "application is known here; --laravel names one"

void app_cancelled_begin(struct app_cancelled *cancelled, const struct store *store);

/* Boots PHP, if any job was an object of PHP's. Passes a bad `status` on. */
int app_cancelled_finish(struct app_cancelled *cancelled, int status, struct error *error);
