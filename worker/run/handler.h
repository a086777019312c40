/* One resident handler: the conversation with it, and the limits on its jobs. */
#pragma once

#include "proto/handler/kept_output.h"
#include "worker/run/launcher.h"
#include "worker/run/runner.h"

enum handler_state {
    HANDLER_ACTIVE,
    HANDLER_RETIRING,  /* it gets no more jobs */
    HANDLER_DISMISSED, /* we have asked it to end */
    HANDLER_CLEARING,  /* it has died, and what its job had started is being killed */
    HANDLER_LINGERING, /* it has ended, and what earlier jobs detached runs on */
};

/* What the handler has said of itself. One that waits wants no job until its next `ready`. */
enum handler_readiness {
    HANDLER_BOOTING,
    HANDLER_BOOTING_AND_WAITING,
    HANDLER_READY,
    HANDLER_WAITING,
};

enum kill_reason {
    KILL_NONE,
    KILL_FOR_TIMEOUT,
    KILL_FOR_ABORT,
};

/* A job in a handler. */
struct assignment {
    struct handler *handler;
    struct job *job;
    int64_t tag;
    uint64_t channel_offset; /* where its line starts in all that was sent */
    uint64_t output_offset;  /* the size of the handler's output at that time */
    enum kill_reason kill_reason;
    struct timer *timeout;   /* or NULL */
    int64_t suspended_ms;    /* the handler's total, when `timeout` was last set */
    bool is_overtime;        /* its time is up, but the protocol has given it a moment more */
    struct outcome fallback; /* counts if the handler ends without an answer */
    char *fallback_text;     /* NULL if there is no fallback */
    unsigned flags;          /* for the protocol, like the next */
    int64_t least_delay_ms;
    TAILQ_ENTRY(assignment) entry;
};

/* Extends proto/handler/answer.h for handlers that report the timeouts of their jobs themselves. */
struct handler_protocol {
    /* Adds the members that follow `attempt` in a job's line. Returns what to add to its timeout.
     */
    int64_t (*add_job)(struct assignment *assignment, struct buffer *line);

    /* Takes a line that is no plain answer. Returns false if it is wrong. */
    bool (*take_line)(struct handler *handler, struct span line);

    /* Called when a job's time is up. Returns how much overtime it gets, which may be 0. */
    int64_t (*on_timeout)(struct assignment *assignment);

    /* Called when the handler has ended with the job unanswered. It may amend the outcome. */
    void (*on_death)(struct assignment *assignment, struct outcome *outcome);

    /* The handler sets this variable to the job's tag, for the processes that the job starts. */
    const char *tag_variable;
};

struct handler_settings {
    struct launcher *launcher;
    const struct handler_protocol *protocol; /* NULL for the plain one */
    int64_t max_jobs;     /* it is replaced after so many; 0 for no limit, like the next two */
    int64_t max_life_ms;  /* from when it is ready */
    int64_t memory_bytes; /* past this it is replaced between jobs */
    int64_t linger_ms;    /* for what it detached, if its launcher awaits that; 0 for no limit */
};

struct handler {
    struct runner *runner;
    const struct handler_settings *settings;
    struct process *process;

    /* It has ended, and is freed on return. `failure` is why, if it failed to boot. */
    void (*on_end)(struct handler *handler, const char *failure);

    enum handler_state state;
    enum handler_readiness readiness;
    char *skipped_queues; /* those from which it wants no jobs; or NULL */
    size_t slots;
    size_t jobs_left; /* that it may yet be given */
    size_t job_count;
    size_t kill_count;
    TAILQ_HEAD(, assignment) assignments;
    int64_t last_tag;
    int64_t idle_since_ms;
    int64_t next_measurement_ms;
    struct kept_output output;
    struct timer *timeout;  /* for it to boot, or to exit, or for what it left */
    struct process_end end; /* while it is clearing; the description is ours */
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

static inline bool handler_has_booted(const struct handler *handler)
{
    return handler->readiness >= HANDLER_READY;
}

static inline bool handler_is_waiting(const struct handler *handler)
{
    return handler->readiness == HANDLER_WAITING ||
           handler->readiness == HANDLER_BOOTING_AND_WAITING;
}

static inline size_t handler_room(const struct handler *handler)
{
    if (handler->state != HANDLER_ACTIVE || handler->slots <= handler->job_count)
        return 0;
    size_t room = handler->slots - handler->job_count;
    return room < handler->jobs_left ? room : handler->jobs_left;
}

void handler_give(struct handler *handler, struct job *job);

/* The job's handler gets no more, and is stopped once its other jobs have ended. */
void handler_abort(struct job *job);

/* A handler is suspended, with all of its jobs, as soon as one of them must be. */
void handler_allow(struct job *job);

/* It gets no more jobs, and end of file after those that it has. */
void handler_retire(struct handler *handler);

/* The same, and no other handler is to come from the boot that it came from. */
void handler_outdate(struct handler *handler);

void handler_kill(struct handler *handler);

/* The rest is for protocols. This one returns NULL if the handler has no job with that tag. */
struct assignment *handler_find(const struct handler *handler, int64_t tag);
void handler_start_timeout(struct assignment *assignment, int64_t delay_ms);

/* Ends the job, and frees the assignment. */
void handler_take_answer(struct assignment *assignment, struct outcome outcome);
