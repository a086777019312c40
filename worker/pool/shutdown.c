#include "worker/pool/shutdown.h"

#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    FAREWELL_PATIENCE_MS = 2000
};

struct departure {
    struct holder *holder;
    struct intake *intake;
    int64_t started_ms;
    struct timer *deadline;
    bool has_said_farewell;
    size_t farewells_in_flight;
    bool has_ended;
    store_callback *on_departed;
    void *owner;
};

static void print_unsettled(const struct departure *departure)
{
    for (size_t i = 0; i < intake_queue_count(departure->intake); i++) {
        const struct job *job;
        TAILQ_FOREACH (job, custody_jobs(intake_custody(departure->intake, i)), held)
            fprintf(stderr, "%.*s\n", SPAN_ARGS(job->id));
    }
}

static void end(void *owner)
{
    struct departure *departure = owner;
    size_t unsettled = departure->holder->job_count;
    struct error error;

    if (departure->has_ended)
        return;
    departure->has_ended = true;
    print_unsettled(departure);
    error_set(&error, EX_TEMPFAIL,
              "Redis stayed away, so the %zu jobs above are not settled: they stay reserved until "
              "their lease ends, and then count as lost",
              unsettled);
    departure->on_departed(departure->owner, unsettled > 0 ? &error : NULL);
}

static void on_farewell(void *owner, UNUSED struct redis_result *result)
{
    struct departure *departure = owner;

    if (--departure->farewells_in_flight == 0)
        end(departure);
}

static void say_farewell(struct departure *departure)
{
    departure->has_said_farewell = true;
    for (size_t i = 0; i < intake_queue_count(departure->intake); i++) {
        struct custody *custody = intake_custody(departure->intake, i);
        custody_leave(custody);
        departure->farewells_in_flight +=
            tally_flush(custody_tally(custody), on_farewell, departure);
        if (custody_is_sure(custody) && custody_hold(custody)->confirmed_serial > 0) {
            departure->farewells_in_flight++;
            redis_send(departure->holder->store->redis, hold_farewell(custody_hold(custody)),
                       on_farewell, departure);
        }
    }
    if (departure->farewells_in_flight == 0)
        end(departure);
}

void departure_advance(struct departure *departure)
{
    const struct holder *holder = departure->holder;
    bool is_clear = true;

    if (departure->has_said_farewell)
        return;
    for (size_t i = 0; i < intake_queue_count(departure->intake); i++)
        is_clear &= custody_is_clear(intake_custody(departure->intake, i));

    /* Even with no job in hand, a lost reply may have left some in our name. */
    timer_start_at(departure->deadline, is_clear ? monotonic_ms() + FAREWELL_PATIENCE_MS
                                                 : departure->started_ms + holder->lease_ms);
    if (is_clear)
        say_farewell(departure);
}

struct departure *departure_new(struct holder *holder, struct intake *intake,
                                store_callback *on_departed, void *owner)
{
    struct departure *departure = allocate(1, sizeof *departure);

    *departure = (struct departure){
        .holder = holder,
        .intake = intake,
        .started_ms = monotonic_ms(),
        .deadline = timer_new(holder->base, end, departure),
        .on_departed = on_departed,
        .owner = owner,
    };
    return departure;
}

void departure_free(struct departure *departure)
{
    if (departure)
        timer_free(departure->deadline);
    free(departure);
}
