/* One resident handler: the conversation with it, and the limits on its jobs. */
#pragma once

#include "worker/run/runner.h"

/* What it points to must outlive the handlers. */
struct handler_settings {
    char *const *argv;
    const char *folder;        /* NULL for ours */
    int64_t max_jobs;          /* it is replaced after so many; 0 for no limit, like the next */
    int64_t max_life_ms;       /* from when it is ready */
    int64_t memory_bytes;      /* past this it is replaced between jobs; 0 for no limit */
    int64_t memory_kill_bytes; /* past this it is killed */
    bool is_bridge;            /* see worker/laravel/bridge.h */
};

struct handler {
    struct runner *runner;
    const struct handler_settings *settings;
    struct process *process;

    /* It has ended, and is freed on return. `failure` is why, if it never took to its work. */
    void (*on_end)(struct handler *handler, const char *failure);

    bool is_ready;
    bool is_retiring;     /* it gets no more jobs */
    bool is_dismissed;    /* we have asked it to end */
    bool is_waiting;      /* a bridge that wants no job for the moment */
    bool is_interrupted;  /* the worker was told to stop */
    char *skipped_queues; /* those from which a bridge wants none; or NULL */
    size_t slots;
    size_t jobs_left; /* that it may yet be given */
    size_t job_count;
    size_t kill_count;
    TAILQ_HEAD(, assignment) assignments;
    int64_t last_tag;
    int64_t idle_since_ms;
    int64_t next_measurement_ms;
    struct buffer output;
    uint64_t output_bytes; /* ever, of which `output` has the last */
    struct timer *timeout;
    struct timer *old_age;
    int64_t allowed_until_ms; /* as its guard has it: no later than any of its jobs' */
    struct timer *allowance_review;
    TAILQ_ENTRY(handler) entry;
};

/* Outcomes and changes go to the runner's listener. Returns NULL for want of resources. */
struct handler *handler_start(struct runner *runner, const struct handler_settings *settings,
                              void (*on_handler_end)(struct handler *handler, const char *failure),
                              struct error *error);

/* Kills it, with no more callbacks. */
void handler_free(struct handler *handler);

static inline size_t handler_room(const struct handler *handler)
{
    if (handler->is_retiring || handler->slots <= handler->job_count)
        return 0;
    size_t room = handler->slots - handler->job_count;
    return room < handler->jobs_left ? room : handler->jobs_left;
}

void handler_give(struct handler *handler, struct job *job);

/* The job's handler gets no more, and is stopped once its other jobs have ended. */
void handler_abort(struct job *job);

/* A handler is suspended, with all of its jobs, as soon as one of them must be. */
void handler_allow(struct job *job);

/* The job's early outcome has reached Redis, which a bridge may be waiting to hear. */
void handler_confirm(struct job *job);

/* Sends TERM to a bridge whose job wants it, now or when it says so. */
void handler_interrupt(struct handler *handler);

/* It gets no more jobs, and end of file after those that it has. */
void handler_retire(struct handler *handler);

void handler_kill(struct handler *handler);
