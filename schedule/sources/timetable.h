/* Tasks, wherever they came from. A source does not touch a timetable that it has handed over. */
#pragma once

#include "core/config/document.h"
#include "proto/job/job_options.h"
#include "schedule/laravel/php_pool.h"
#include "schedule/time/timing.h"

/* In the order in which they run. All but the task's own command may be missing. */
enum task_command {
    COMMAND_WHEN,
    COMMAND_SKIP,
    COMMAND_BEFORE,
    COMMAND_RUN,
    COMMAND_ON_SUCCESS,
    COMMAND_ON_FAILURE,
    COMMAND_AFTER,
    COMMAND_ON_MISS, /* in place of all the others */
    COMMAND_MAIL,    /* a crontab's sendmail */
    TASK_COMMAND_COUNT,
};

/* All but the last are their keys in queue.yaml. */
extern const char *const task_command_names[TASK_COMMAND_COUNT];

struct task_job {
    const char *name;
    struct job_options options;
    struct span data;
    const char *claimant; /* the same for every scheduler that pushes to this queue */
};

struct laravel_event {
    const char *name; /* by which PHP knows it */
    bool is_due;      /* in its timetable's minute. Laravel decides that, not the task's timing */
    bool is_command;
    bool repeats;   /* within the minute */
    bool has_mutex; /* Laravel's, for withoutOverlapping */
};

/* What it points to is kept by its timetable's document. */
struct task {
    const char *name;   /* the same on every host, as claims and locks go by it; without "@@" */
    const char *action; /* what it does, for display */
    struct timing timing;
    int64_t catch_up_ms;

    char *const *commands[TASK_COMMAND_COUNT];
    const struct task_job *job;        /* in place of COMMAND_RUN */
    const struct laravel_event *event; /* in place of all the commands */

    bool is_on_one_server;
    bool is_without_overlapping;
    bool is_per_host; /* each host has its own lock, last outcome and misses */
    bool is_background;
    bool runs_at_boot; /* once for each, in place of its timing */
    bool runs_in_maintenance;
    bool runs_when_paused;
    bool is_for_other_environment; /* so it is never due */

    const char *lock_scope; /* another task's, whose lock it shares; or NULL */
    const char *folder;
    const char *user;
    struct span variables;         /* NAME=VALUE, each followed by a NUL */
    struct span account_variables; /* more of them, from its user in a crontab */
    struct span input;
    bool is_from_crontab; /* it inherits no variables, and its daemons are left alone */
    int64_t timeout_ms;   /* 0 for none, like the next two */
    int64_t hook_timeout_ms;
    int64_t memory_bytes;
    const char *output; /* a file; NULL for the log */
    bool appends_output;
    const char *mail_header; /* to put before its output and mail; or NULL */
    bool mails_only_failures;

    const char *scope;  /* see core/store/schedule/schedule_view.h; set by timetable_add */
    bool was_held_back; /* by a pause or maintenance, when a run last asked */
};

extern const struct task task_defaults;

struct timetable {
    struct document *document; /* keeps the tasks' memory: see document_keep */
    struct zone *zones;        /* for zone_find */
    struct task *tasks;
    size_t count;
    size_t capacity;
    size_t references;
    struct timetable *base; /* that keeps the memory of its first tasks; or NULL */

    /* If it has been built by a Laravel application; otherwise 0 and NULL. */
    int64_t minute;
    struct php_pool *pool;
};

/* Takes over the document. Release with timetable_release. */
struct timetable *timetable_new(struct document *document);

/* Like timetable_new, but it starts with the tasks of `base`, which may be NULL. */
struct timetable *timetable_extend(struct timetable *base, struct document *document);

struct timetable *timetable_retain(struct timetable *timetable);
void timetable_release(struct timetable *timetable);

/* Copies the struct. No two tasks may have one name. */
void timetable_add(struct timetable *timetable, const struct task *task);

/* NULL if there is none. */
struct task *timetable_find(const struct timetable *timetable, const char *name);

/* Sets the task's timing to a cron expression, which the timetable copies. NULL on failure. */
struct cron *timetable_set_cron(struct timetable *timetable, struct task *task, struct span text,
                                struct error *error);
