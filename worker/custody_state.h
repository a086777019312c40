/* The inside of a custody, for custody.c, renewal.c and settlement.c alone. */
#pragma once

#include "core/redis/lease_timing.h"
#include "worker/custody.h"

/* Bounds on what one request carries, apart from its last job. */
enum {
    BATCH_JOBS = 250,
    BATCH_BYTES = 1 << 20,
};

enum certainty {
    SURE,
    IN_DOUBT, /* waiting for calls in flight to end, and then a moment more */
    RECOVERING,
    SEARCHING, /* for strays, which takes long among many reservations, so renewal goes on */
};

struct custody {
    struct holder *holder;
    struct hold hold;
    struct tally *tally;
    struct job_list jobs;       /* all of them, by rising serial */
    struct job_list judged;     /* those whose verdict has not left */
    LIST_HEAD(, batch) batches; /* of verdicts, in flight */
    enum certainty certainty;
    bool may_have_strays;
    size_t calls_in_flight;
    struct timer *recovery;
    bool limits_concurrency;
    struct timer *suspension; /* only tells the log: guards suspend jobs by themselves */
    bool has_logged_suspension;

    struct timer *renewal;
    int64_t renewing[BATCH_JOBS]; /* the serials in the renewal in flight */
    size_t renewing_count;
    bool is_renewing;
    int64_t renewal_sent_ms;
    bool has_more_to_renew;
    int64_t fence;
};

void custody_send(struct custody *custody, struct redis_request *request, redis_callback *callback,
                  void *owner);
void custody_announce_allowance(struct job *job);
void custody_drop(struct job *job);

/* In settlement.c, for batches whose reply will never be read. */
void custody_free_batches(struct custody *custody);

/* Timer callbacks, in renewal.c. */
void custody_renew(void *owner);
void custody_recover(void *owner);
void custody_log_suspension(void *owner);

static inline int64_t custody_renewal_interval_ms(const struct custody *custody)
{
    return lease_renewal_ms(custody->holder->lease_ms);
}
