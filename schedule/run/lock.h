/*
 * A lock across machines. Its lease is renewed while this process lives, so it dies with it.
 * core/lease/lease_timing.h says why a silent holder is safe, and from when it counts as dead.
 */
#pragma once

#include "core/process/process.h"
#include "schedule/run/context.h"

enum lock_answer {
    LOCK_WON,         /* `detail` is the HOST:PID that let it lapse, or NULL */
    LOCK_BUSY,        /* `detail` is the holder, as HOST:PID */
    LOCK_UNSETTLED,   /* it may have a holder that has had no chance to renew: try again soon */
    LOCK_UNREACHABLE, /* `detail` says why */
};

/* Which hosts compete for the lock. */
enum lock_reach {
    LOCK_ANY_HOST,
    LOCK_THIS_HOST, /* whose other schedulers are cut off from Redis whenever we are */
};

enum {
    LOCK_RETRY_MS = 100
};

/* The first two callbacks may release the lock. */
struct lock_listener {
    void (*on_answer)(void *owner, enum lock_answer answer, const char *detail);

    /* Someone took it, so what it guards must stop. `reason` is a whole clause. May be NULL. */
    void (*on_lost)(void *owner, const char *reason);

    /* Gives a message for the user when the attached process is suspended or resumed. */
    void (*on_notice)(void *owner, const char *text);
};

struct lock *lock_new(struct context *context, const char *scope, enum lock_reach reach,
                      const struct lock_listener *listener, void *owner);

/* Answers once, never inside this call. May be called again after any answer but LOCK_WON. */
void lock_try(struct lock *lock);

bool lock_is_held(const struct lock *lock);

/* The allowed_until_ms of a process under a lock that has been won. These three take NULL. */
int64_t lock_safe_until_ms(const struct lock *lock);

/* Keeps the process suspended whenever someone else could have the lock. NULL once it has ended. */
void lock_attach(struct lock *lock, struct process *process);

/* Gives it up if it is held, and frees it, with no more callbacks. */
void lock_release(struct lock *lock);
