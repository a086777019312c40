/*
 * The workers under one prefix: the orders that they all obey, and what each says about itself.
 * A worker writes its record and reads the orders on every heartbeat, and at once when an item is
 * pushed to its "bell", a list that it waits on.
 */
#pragma once

#include "core/lease/lease_timing.h"
#include "core/store/store.h"
#include "proto/worker_status.h"

enum {
    FLEET_IDLE_BEAT_MS = 5000,
    FLEET_TICK_MS = 1000, /* a worker with anything new to tell beats this often */
    /*
     * 8 s. A beat may be a tick late, and have to connect. A worker starts jobs for only this long
     * after it has read the orders, by its own clock. So an order holds once it is this old,
     * whatever has kept a worker silent.
     */
    FLEET_SILENCE_MS = FLEET_IDLE_BEAT_MS + FLEET_TICK_MS + CONNECT_MS,
    FLEET_REJOIN_MS = 10 * 60 * 1000,
};

/* Each number is the serial of the last order of its kind, or 0. Serials are Unix milliseconds. */
struct fleet_orders {
    int64_t serial;
    int64_t down; /* not 0 in maintenance mode */
    int64_t restart;
    int64_t recheck;
};

/* For a program with a loop of its own: send the one, and read its reply with the other. */
struct redis_request *fleet_orders_request(const struct store *store);
struct fleet_orders fleet_orders_read(const redisReply *reply);

/* One worker's keys. Release with fleet_member_free. */
struct fleet_member {
    char *id;
    char *roster_key;
    char *record_key;
    char *bell_key; /* a list to wait on */
};

void fleet_member_init(struct fleet_member *member, const struct store *store, struct span id);
void fleet_member_free(struct fleet_member *member);

/* A worker joins at first, every FLEET_REJOIN_MS, and after a beat that failed or was not kept. */
struct redis_request *fleet_join(const struct fleet_member *member, struct span record);
struct redis_request *fleet_beat(const struct fleet_member *member, struct span record);
bool fleet_beat_was_kept(const redisReply *reply);
struct redis_request *fleet_leave(const struct fleet_member *member);

/* Each call below runs the loop until it has its answer. */

int fleet_get_orders(struct store *store, struct fleet_orders *orders, struct error *error);

/* Good only during the visit. */
struct fleet_worker {
    struct worker_status worker_status;
    int64_t silence_ms; /* the age of `worker_status`, to add to the ages in it */
    bool is_silent;     /* for FLEET_SILENCE_MS or more; it is listed for a minute */
};

typedef void fleet_visitor(void *owner, const struct fleet_worker *worker);

/* Visits the workers in the order of their host names. */
int fleet_walk(struct store *store, fleet_visitor *visit, void *owner, struct error *error);

enum fleet_order {
    FLEET_DOWN,
    FLEET_UP,
    FLEET_RESTART, /* replace resident handlers between jobs */
    FLEET_RECHECK, /* see whether the jobs in hand are still reserved */
    FLEET_REPORT,  /* only write a fresh record */
};

/* Gives the order and rings every bell. Sets `serial` for fleet_await. */
int fleet_give_order(struct store *store, enum fleet_order order, int64_t *serial,
                     struct error *error);

/*
 * Returns once each listed worker has obeyed the order, or after `timeout_ms`. Those that have
 * long been silent or have no record get only a moment, unless Redis's clock differs from ours: a
 * step of it makes all look so. If it has waited FLEET_SILENCE_MS, it takes those that still have
 * no record off the list.
 */
int fleet_await(struct store *store, int64_t serial, int64_t timeout_ms, struct error *error);
