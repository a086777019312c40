/* Connects a pool to Redis, runs its heartbeat, and passes the fleet's orders on to it. */
#pragma once

#include "core/daemon/outage.h"
#include "worker/config/pool_config.h"
#include "worker/fetch/other_spelling.h"
#include "worker/pool/heartbeat.h"
#include "worker/pool/pool.h"

#include <sys/queue.h>

enum session_phase {
    SESSION_CONNECTING,
    SESSION_CONNECTED,
    SESSION_JOINING, /* it has yet to learn whether the fleet is down */
    SESSION_WORKING,
    SESSION_LEAVING,
    SESSION_ENDED,
};

struct session_context {
    struct guards *guards;

    /* Some session's phase, or a stopping one's jobs, have changed. */
    void (*on_change)(void *owner);
    void *owner;
};

struct pool_session {
    const struct session_context *context;
    const struct pool_spec *spec;
    enum session_phase phase;
    bool is_stopping;
    struct error failure; /* why it ended, if its status is not 0 */
    struct pool *pool;    /* from SESSION_WORKING on */

    /* For its owner. */
    bool comes_from_reload;
    TAILQ_ENTRY(pool_session) entry;

    /* The rest is its own. */
    struct pool_context pool_context;
    struct heartbeat *heartbeat;
    struct other_spelling *other; /* or NULL */
    struct outage outage;
    struct timer *reconnection;
    bool is_paused;
    bool is_down;
    size_t occupied_slots;
    int64_t started_ms;
    int64_t memory_bytes;
    int64_t next_measurement_ms;
};

/* Connects on the next turn of the loop. Returns NULL if the URL is bad. */
struct pool_session *session_new(const struct session_context *context,
                                 const struct pool_spec *spec, struct error *error);

/* Not to be called from a callback. */
void session_free(struct pool_session *session);

/* Goes on from SESSION_CONNECTED. It may run the loop, so no callback may call it. */
void session_join(struct pool_session *session);

/* As pool_stop and pool_retire, in any phase. */
void session_stop(struct pool_session *session);
void session_retire(struct pool_session *session);

void session_set_paused(struct pool_session *session, bool is_paused);
void session_set_occupied(struct pool_session *session, size_t slots);
void session_replace_handlers(struct pool_session *session);

/* Whether it works, has ended, or has failed to connect at least once. */
bool session_has_tried(const struct pool_session *session);

/* Why it cannot work, or NULL. */
const char *session_problem(const struct pool_session *session);
