/* A pool from its first connection to its last word: its store, its heartbeat and its orders. */
#pragma once

#include "core/redis/outage.h"
#include "worker/config/pool_config.h"
#include "worker/fetch/other_spelling.h"
#include "worker/pool/heartbeat.h"
#include "worker/pool/pool.h"

#include <sys/queue.h>

enum station_phase {
    STATION_CONNECTING,
    STATION_CONNECTED,
    STATION_JOINING, /* it has yet to learn whether the fleet is down */
    STATION_WORKING,
    STATION_LEAVING,
    STATION_ENDED,
};

struct station_context {
    struct guards *guards;

    /* Some station's phase, or a stopping one's jobs, have changed. */
    void (*on_change)(void *owner);
    void *owner;
};

struct station {
    const struct station_context *context;
    const struct pool_spec *spec;
    enum station_phase phase;
    bool is_stopping;
    struct error failure; /* why it ended, if its status is not 0 */
    struct pool *pool;    /* from STATION_WORKING on */

    /* For its owner. */
    bool comes_from_reload;
    TAILQ_ENTRY(station) entry;

    /* The rest is its own. */
    struct pool_context pool_context;
    struct heartbeat *heartbeat;
    struct gatherer *gatherer; /* or NULL */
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
struct station *station_new(const struct station_context *context, const struct pool_spec *spec,
                            struct error *error);

/* Not to be called from a callback. */
void station_free(struct station *station);

/* Goes on from STATION_CONNECTED. It may run the loop, so no callback may call it. */
void station_join(struct station *station);

/* As pool_stop and pool_retire, in any phase. */
void station_stop(struct station *station);
void station_retire(struct station *station);

void station_set_paused(struct station *station, bool is_paused);
void station_set_occupied(struct station *station, size_t slots);
void station_replace_handlers(struct station *station);

/* Whether it works, has ended, or has failed to connect at least once. */
bool station_has_tried(const struct station *station);

/* Why it cannot work, or NULL. */
const char *station_problem(const struct station *station);
