/* A lock across machines. Its lease is renewed while this process lives, so it dies with it. */
#pragma once

#include "schedule/site.h"

enum lock_answer {
    LOCK_WON,         /* `detail` is the HOST:PID that let it lapse, or NULL */
    LOCK_BUSY,        /* `detail` is the holder, as HOST:PID */
    LOCK_UNSETTLED,   /* it may have a holder that has had no chance to renew: try again soon */
    LOCK_UNREACHABLE, /* `detail` says why */
};

enum {
    LOCK_RETRY_MS = 100
};

/* Either may release the lock. */
struct lock_listener {
    void (*on_answer)(void *owner, enum lock_answer answer, const char *detail);

    /* Someone took it, so what it guards must stop. `reason` is a whole clause. May be NULL. */
    void (*on_lost)(void *owner, const char *reason);

    /* lock_safe_until_ms has moved. May be NULL. */
    void (*on_extended)(void *owner);
};

struct lock *lock_new(struct site *site, const char *scope, const struct lock_listener *listener,
                      void *owner);

/* Answers once, never inside this call. May be called again after any answer but LOCK_WON. */
void lock_try(struct lock *lock);

/* Until when what it guards may run, in monotonic time. NEVER once on_lost has been called. */
int64_t lock_safe_until_ms(const struct lock *lock);

/* Gives it up if it is held, and frees it, with no more callbacks. Takes NULL. */
void lock_release(struct lock *lock);
