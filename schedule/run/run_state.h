/* For run.c and run_redis.c: a run goes through these stages, waiting for one thing at a time. */
#pragma once

#include "schedule/run/command.h"
#include "schedule/run/lock.h"
#include "schedule/run/run.h"
#include "schedule/run/task_history.h"

enum stage {
    STAGE_MAINTENANCE,
    STAGE_PAUSE,
    STAGE_WHEN,
    STAGE_SKIP,
    STAGE_TURN,
    STAGE_CLAIM,
    STAGE_LOCK,
    STAGE_BEFORE,
    STAGE_ACTION,
    STAGE_ON_SUCCESS,
    STAGE_ON_FAILURE,
    STAGE_AFTER,
    STAGE_ON_OVERLAP,
    STAGE_END,
};

/* How far the scheduler has come in stopping. Each includes those before it. */
enum haste {
    HASTE_NONE,
    HASTE_WITHDRAWN, /* it ends early unless it is committed */
    HASTE_ABORTED,   /* the task is stopped, and only the hooks after it may run */
    HASTE_CUT_SHORT, /* nothing may run */
};

struct run {
    struct site *site;
    struct run_spec spec;
    const struct task *task;
    char *claimant;
    bool is_awaited;

    enum stage stage;
    struct timer *step;  /* enters `stage` */
    int64_t deadline_ms; /* for waiting on Redis */
    bool is_committed;   /* a claim may have been made, so no one else would run the instant */
    bool has_waited_for_holder;
    enum haste haste;
    struct timer *hook_grace;
    struct lock *turn;
    struct lock *lock;
    struct command *command;

    int64_t started_ms;
    char *start_remark;
    char *stop_reason;
    char *reason;
    struct command_result result;
    enum task_status outcome;
    run_callback *callback;
    void *owner;
};

/* The stage is entered from the loop. */
void run_go_to(struct run *run, enum stage stage);
void run_advance(struct run *run);

/* Ends a run whose task has not started. Takes over `reason`. */
void run_pass(struct run *run, enum task_status status, enum journal_reach reach, char *reason);

/* The task's own part is over, and its hooks come next. Takes over `reason`. */
void run_conclude(struct run *run, enum task_status status, int exit_status, char *reason);

/* Stops the task's command, or keeps it from starting. */
void run_stop_for(struct run *run, const char *reason);

/* The stages in run_redis.c. Each may be entered again after a failure. */
void run_ask_about_maintenance(struct run *run);
void run_ask_about_pause(struct run *run);
void run_take_turn(struct run *run);
void run_claim(struct run *run);
void run_take_lock(struct run *run);
void run_push_job(struct run *run);
