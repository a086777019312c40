/* The data of a run, and its moves from stage to stage. It waits for one thing at a time. */
#pragma once

#include "schedule/run/command.h"

struct run_spec {
    struct timetable *timetable; /* the run retains it */
    struct task *task;
    int64_t instant;      /* 0 for a manual run, which ignores claims, filters and pauses */
    int64_t timeout_ms;   /* how long it may wait for Redis before the instant is missed */
    bool claims_for_host; /* so that a task of every host runs once on this one */
    bool is_repeat;       /* of a Laravel event within its minute, so it waits for no other task */
    bool is_interruptible;
    int64_t interruption;    /* the count of interruptions when the scheduler started */
    const char *miss_reason; /* if the instant was missed, and only that hook is to run; copied */
};

struct run_listener {
    /* Comes once, and always from the loop. The run is freed when it returns. */
    void (*on_end)(void *owner, enum task_status outcome);

    /* The task has gone into the background, so later ones need not wait for it. May be NULL. */
    void (*on_background)(void *owner);
};

enum stage {
    STAGE_MAINTENANCE,
    STAGE_PAUSE,
    STAGE_WHEN,
    STAGE_SKIP,
    STAGE_ORDER_LOCK,
    STAGE_CLAIM,
    STAGE_LOCK,
    STAGE_BEFORE,
    STAGE_ACTION,
    STAGE_ON_SUCCESS,
    STAGE_ON_FAILURE,
    STAGE_AFTER,
    STAGE_MAIL,
    STAGE_ON_OVERLAP,
    STAGE_ON_MISS, /* the only stage of a run with a `miss_reason` */
    STAGE_END,
};

/* How far the scheduler has come in stopping. Each includes those before it. */
enum shutdown {
    SHUTDOWN_NONE,
    SHUTDOWN_WITHDRAWN, /* it ends early unless it is committed */
    SHUTDOWN_ABORTED,   /* the task is stopped, and only the hooks after it may run */
    SHUTDOWN_CUT_SHORT, /* nothing may run */
};

/* What the run of a Laravel event has besides. */
struct event_run {
    struct php_request *request; /* that PHP has yet to answer */
    struct process *process;     /* that PHP, or the event's background command */
    char *output_file;           /* of that command */
    bool is_in_order;            /* it has reserved the first PHP of its pool */
    bool is_muted;               /* its output is kept for the history, but not logged */
    bool may_hold_mutex;
};

struct run {
    struct context *context;
    struct run_spec spec;
    const struct task *task;
    char *claimant;
    bool is_awaited;

    enum stage stage;
    struct timer *step;  /* enters `stage` */
    int64_t deadline_ms; /* for waiting on Redis */
    bool is_committed;   /* a claim may have been made, so no one else would run the instant */
    bool has_waited_for_holder;
    enum shutdown shutdown;
    struct timer *hook_grace;
    struct lock *order_lock;
    struct lock *lock;
    struct command *command;
    struct event_run event;

    int64_t started_ms;
    char *start_note;
    char *stop_reason;
    char *reason;
    struct command_result result;
    enum task_status outcome;
    const struct run_listener *listener;
    void *owner;
};

/* The stage is entered from the loop. */
void run_go_to(struct run *run, enum stage stage);
void run_advance(struct run *run);

void run_record_start(struct run *run);

bool run_may_start_command(const struct run *run);

/* Ends a run whose task has not started. Takes over `reason`. */
void run_end_unstarted(struct run *run, enum task_status status, enum history_mode mode,
                       char *reason);

/* The task's own part is over, and its hooks come next. Takes over `reason`. */
void run_conclude(struct run *run, enum task_status status, int exit_status, char *reason);

/* Concludes the run from this or an earlier stage. Takes over `reason`. */
void run_fail(struct run *run, int exit_status, char *reason);

/* Concludes the run by how the task's process ended. */
void run_end_action(struct run *run, const struct process_end *end);

/* Lets the events after this one start. */
void run_step_aside(struct run *run);

/* Stops the task's command, or keeps it from starting. */
void run_stop_for(struct run *run, const char *reason);
