#include "worker/pool/shutdown.h"

#include "base/clock.h"
#include "core/store/group/groups.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    LAST_WRITES_TIMEOUT_MS = 2000
};

struct pool_shutdown {
    struct lease_owner *holder;
    int64_t started_ms;
    struct timer *deadline;
    enum {
        SETTLING,
        WRITING,
        ENDED
    } state;
    size_t writes_in_flight;
    shutdown_callback *on_shut_down;
    void *owner;
};

static void end(void *owner)
{
    struct pool_shutdown *shutdown = owner;
    size_t unsettled = shutdown->holder->job_count;
    const struct job *job;
    struct error error;

    if (shutdown->state == ENDED)
        return;
    shutdown->state = ENDED;
    FOR_EACH_QUEUE (leases, shutdown->holder)
        TAILQ_FOREACH (job, &leases->jobs, held)
            fprintf(stderr, "%.*s\n", SPAN_ARGS(job->id));
    error_set(&error, EX_TEMPFAIL,
              "Redis stayed away, so the %zu jobs above are not settled: they stay reserved until "
              "their lease ends, and then count as lost",
              unsettled);
    shutdown->on_shut_down(shutdown->owner, unsettled > 0 ? &error : NULL);
}

static void on_written(void *owner, UNUSED struct redis_result *result)
{
    struct pool_shutdown *shutdown = owner;

    if (--shutdown->writes_in_flight == 0)
        end(shutdown);
}

static void send_last_writes(struct pool_shutdown *shutdown)
{
    shutdown->state = WRITING;
    FOR_EACH_QUEUE (leases, shutdown->holder) {
        timer_stop(leases->audit); /* It must start no call after the last writes. */
        shutdown->writes_in_flight += job_stats_flush(leases->stats, on_written, shutdown);
        if (leases_is_sure(leases) && leases->hold.has_groups) {
            shutdown->writes_in_flight++; /* No reserve call will give the last shares back. */
            redis_send(shutdown->holder->store->redis,
                       groups_update_request(leases->hold.queue, false), on_written, shutdown);
        }
        if (leases_is_sure(leases) && leases->hold.confirmed_serial > 0) {
            shutdown->writes_in_flight++;
            redis_send(shutdown->holder->store->redis, last_serial_delete_request(&leases->hold),
                       on_written, shutdown);
        }
    }
    if (shutdown->writes_in_flight == 0)
        end(shutdown);
}

void shutdown_advance(struct pool_shutdown *shutdown)
{
    const struct lease_owner *holder = shutdown->holder;
    bool is_clear = true;

    if (shutdown->state != SETTLING)
        return;
    FOR_EACH_QUEUE (leases, shutdown->holder)
        is_clear &= leases_is_clear(leases);

    /* Even with no job in hand, a lost reply may have left some in our name. */
    timer_start_at(shutdown->deadline, is_clear ? monotonic_ms() + LAST_WRITES_TIMEOUT_MS
                                                : shutdown->started_ms + holder->lease_ms);
    if (is_clear)
        send_last_writes(shutdown);
}

struct pool_shutdown *shutdown_new(struct lease_owner *holder, shutdown_callback *on_shut_down,
                                   void *owner)
{
    struct pool_shutdown *shutdown = allocate(1, sizeof *shutdown);

    *shutdown = (struct pool_shutdown){
        .holder = holder,
        .started_ms = monotonic_ms(),
        .deadline = timer_new(holder->base, end, shutdown),
        .on_shut_down = on_shut_down,
        .owner = owner,
    };
    return shutdown;
}

void shutdown_free(struct pool_shutdown *shutdown)
{
    if (shutdown)
        timer_free(shutdown->deadline);
    free(shutdown);
}
