/*
 * Looking at the schedule and steering it. schedule_ops.h is the scheduler's own side.
 *
 * A task's scope names its state and its lock. It is the task's name, or NAME@@HOST for a task that
 * each host runs for itself.
 */
#pragma once

#include "core/store/store.h"

enum {
    PUBLISHED_FOR_MS = 150000 /* a scheduler publishes its tasks every minute */
};

enum task_status {
    TASK_STARTED,
    TASK_DONE,
    TASK_PUSHED, /* its job was queued */
    TASK_FAILED,
    TASK_SKIPPED,
    TASK_MISSED,
    TASK_LOST, /* never recorded: a task_view's last, if its lock lapsed with no outcome */
};

/* "started", "done" and so on. */
const char *task_status_name(enum task_status status);

/* Spans are empty, and numbers negative, where they do not apply. */
struct task_event {
    struct span task;
    enum task_status status;
    int64_t instant_ms; /* when it was due */
    int64_t time_ms;
    int64_t duration_ms;
    struct span scheduler; /* HOST:PID */
    struct span reason;
    struct span output; /* the tail, after a failure */
    bool is_output_cut;
};

struct task_view {
    struct span name;
    struct span host; /* for a task that each host runs for itself */
    struct span when; /* "every 10s", "30 2 * * *" */
    struct span zone;
    struct span action; /* the command, or the job */
    int64_t next_ms;
    bool is_paused;
    const struct task_event *last;         /* NULL if it has no outcome yet */
    const struct task_event *last_failure; /* likewise */
    struct span holder;                    /* HOST:PID that has its lock */
    int64_t held_since_ms;
    int64_t succeeded_ms;      /* negative if it never has */
    int64_t counts[TASK_LOST]; /* of its events, by status; starts are not counted */
};

/* What the first two get is good until they return. on_end comes once, never inside the call. */
struct schedule_listener {
    void (*on_task)(void *owner, const struct task_view *task);
    void (*on_event)(void *owner, const struct task_event *event);
    void (*on_end)(void *owner, size_t total, const struct error *error);
};

/* A page of the tasks that schedulers have had in the last 150 s, by name. `total` counts all. */
void schedule_read_timetable(struct store *store, size_t offset, size_t limit,
                             const struct schedule_listener *listener, void *owner);

/* These tasks in this order, published or not. Takes over `scopes`, which ends in NULL. */
void schedule_read_tasks(struct store *store, char **scopes,
                         const struct schedule_listener *listener, void *owner);

/* Newest first. Redis keeps 100 events of each task, and for a NULL `task` 1,000 of all. */
void schedule_read_history(struct store *store, const char *task, size_t limit,
                           const struct schedule_listener *listener, void *owner);

/* Send these two with redis_send or redis_call. A NULL `task` is the whole schedule. */
struct redis_request *schedule_pausing(struct store *store, const char *task, bool is_paused);
struct redis_request *schedule_interruption(struct store *store);

/* Its reply is 1 if the whole schedule is paused. */
struct redis_request *schedule_pause_query(struct store *store);

enum scheduler_presence {
    SCHEDULER_NONE,
    SCHEDULER_MISSING, /* one ran in the last week, but none in the last 75 s */
    SCHEDULER_ALIVE,
};

/* Its reply is one of those. */
struct redis_request *schedule_presence_query(struct store *store);

/* The HOST:PID in the name of a lock's holder or an instant's owner. */
struct span holder_process(struct span holder);

/* Release with free. `host` may be NULL. */
char *task_scope(const char *name, const char *host);

/* `queue-work:schedule:{tasks}:WHAT`, and `:NAME` unless that is NULL. Release with free. */
char *schedule_key(const struct store *store, const char *what, const char *name);
void schedule_add_key(struct redis_request *request, const struct store *store, const char *what,
                      const char *name);
