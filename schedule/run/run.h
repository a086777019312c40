/* One instant of one task, from asking whether it may start to its last hook. */
#pragma once

#include "schedule/run/context.h"
#include "schedule/sources/timetable.h"

struct run_spec {
    struct timetable *timetable; /* the run retains it */
    struct task *task;
    int64_t instant;      /* 0 to run by hand: no claim, no filters, whatever is paused */
    int64_t patience_ms;  /* how long it may wait for Redis before the instant is missed */
    bool claims_for_host; /* so that a task of every host runs once on this one */
    bool is_interruptible;
    int64_t interruption; /* the control's, when the scheduler started */
};

/* Comes once, never inside a call here. The run is freed when it returns. */
typedef void run_callback(void *owner, enum task_status outcome);

struct run *run_new(struct site *site, const struct run_spec *spec, run_callback *callback,
                    void *owner);

/* With `is_awaited`, the run does not end while another host runs this instant. */
void run_start(struct run *run, bool is_awaited);

/* Ends a started run early unless it has been claimed, and leaves the instant to others. */
void run_withdraw(struct run *run);

/* Also stops the task. The hooks after it get a short while, which a second call ends. */
void run_abort(struct run *run);
