/*
 * How a worker or scheduler is found and questioned on its own host, without Redis, pid files or
 * `ps`: it listens on an abstract Unix socket that is named after its configuration and dies with
 * it. A configuration is the path of queue.yaml, whether or not that file exists.
 */
#pragma once

#include "base/buffer.h"
#include "core/config/options.h"
#include "core/loop/loop.h"

#include <signal.h>

/* Stops a worker like a first TERM, however often it comes. */
#define STATUS_SOCKET_DRAIN_SIGNAL SIGRTMIN

enum status_socket_role {
    STATUS_SOCKET_WORKER,
    STATUS_SOCKET_SCHEDULER,
};

/* What a worker answers; a scheduler has only a `problem`. The texts have no NUL. */
struct status_socket_report {
    bool has_started; /* each of its pools has tried to connect */
    bool is_stopping;
    const char *pools;   /* their names between commas; "*" if it was told to run all there is */
    const char *names;   /* as `queue-ctl workers` shows them, between commas */
    const char *log;     /* the file, or "" */
    const char *problem; /* why it cannot work, or "" */
};

struct status_socket;

/* `describe` fills in a report, whose texts must stay good until its next call. NULL on failure. */
struct status_socket *status_socket_new(struct event_base *base, const struct command_line *line,
                                        enum status_socket_role role,
                                        void (*describe)(void *owner,
                                                         struct status_socket_report *report),
                                        void *owner, struct error *error);
void status_socket_free(struct status_socket *status_socket);

struct instance {
    pid_t pid; /* 0 if it is in another PID namespace, or has been frozen for very long */
    uid_t uid;
    bool has_our_configuration;
    bool has_answered; /* else the report is empty */
    struct status_socket_report report;
    struct buffer answer;
    int socket;
};

/* Release with instances_free. */
struct instances {
    struct instance *items;
    size_t count;
};

/* Finds this host's workers or schedulers, and asks each for its report. */
int instances_find(const struct command_line *line, enum status_socket_role role,
                   struct instances *instances, struct error *error);
void instances_free(struct instances *instances);

/* Waits for its answer until the monotonic deadline. */
void instance_await_report(struct instance *instance, int64_t deadline_ms);

/* The absolute path of the folder of the configuration. Release with free. */
char *status_socket_folder(const struct command_line *line);
