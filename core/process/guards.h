/* A program's guards: it forks them as needed, keeps idle ones for a while, and reaps them. */
#pragma once

#include "base/error.h"
#include "core/loop/loop.h"
#include "core/process/orders.h"

struct guards;
struct guard_handle;

/*
 * One for the whole program, because it reaps every child, as PID 1 must. Unless processes may
 * leave daemons, it also adopts and kills those that escape when their guard is killed.
 */
struct guards *guards_new(struct event_base *base, bool allows_daemons, struct error *error);

/* Kills what still runs, and waits for the guards. */
void guards_free(struct guards *guards);

struct event_base *guards_base(const struct guards *guards);

/* `report` is NULL if the guard was killed. The handle is not to be used after the last report. */
typedef void guard_callback(void *owner, const struct guard_report *report);

/* Hands ORDER_START to a free guard. Returns NULL with errno set if there is none to be had. */
struct guard_handle *guards_start(struct guards *guards, const struct order *order,
                                  const int fds[ORDER_FD_COUNT], guard_callback *callback,
                                  void *owner);

/* Takes over the socket of a guard that we did not fork, and that runs `child`. Sends it
 * ORDER_WATCH. */
struct guard_handle *guards_adopt(struct guards *guards, int socket, pid_t pid, pid_t child,
                                  const struct order *order, guard_callback *callback, void *owner);

void guard_order(struct guard_handle *guard, enum order_kind kind);
void guard_signal(struct guard_handle *guard, int signal);
void guard_allow_until(struct guard_handle *guard, int64_t deadline_ms);

/* Kills the guard's processes, and never calls back. */
void guard_abandon(struct guard_handle *guard);

pid_t guard_pid(const struct guard_handle *guard);
