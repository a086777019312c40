/* What every verb of queue-schedule is given. main.c has the table of them. */
#pragma once

#include "core/daemon/log.h"
#include "schedule/run/context.h"
#include "schedule/sources/source.h"

#include <signal.h>

static const int handled_signals[] = {SIGTERM, SIGINT, SIGQUIT, SIGHUP, 0};

struct verb_settings {
    int64_t grace_ms; /* -1 for no limit */
    int64_t wait_ms;
    int64_t count; /* 0 if not given */
    const char *zone;
    const char *from;
    struct log_settings log;
};

struct invocation {
    const struct command_line *line;
    struct verb_settings settings;
    const char *operand;     /* NULL if there is none */
    char *const *command;    /* after `--` */
    int64_t start;           /* Unix seconds */
    struct context context;  /* not yet connected */
    struct laravel_app *app; /* whose events are among the tasks; or NULL */
    struct source *source;
    struct timetable *timetable; /* NULL, like the source, if there is none or it is not needed */
};

typedef int verb_body(struct invocation *call, struct error *error);

verb_body verb_work, verb_run;                                  /* work.c */
verb_body verb_test, verb_lock;                                 /* test_and_lock.c */
verb_body verb_list, verb_history, verb_next;                   /* list.c */
verb_body verb_pause, verb_resume, verb_interrupt, verb_unlock; /* pause.c */

/* The task that the operand names; NULL, with the error, if the timetable has none. */
struct task *invocation_task(const struct invocation *call, struct error *error);

/* Connects once, for a short-lived command that does not wait for Redis to come up. */
int invocation_connect(const struct invocation *call, struct error *error);
