/*
 * The `lease` member, which makes each reservation unique and names its owner:
 *
 *     "lease":"HOST:PID/NONCE:SERIAL"     an attempt was counted under this lease
 *     "lease":"HOST:PID/NONCE:SERIAL?"    none was: it only keeps identical payloads apart
 *     "lease":"~HOST:PID/NONCE:SERIAL?"   the same while it is delayed, when nobody holds it
 *     "lease":"!HOST:PID/NONCE:SERIAL?"   its owner was lost, but may yet report a success
 *
 * The last form also marks an attempt that died with locks of a Laravel application's.
 *
 * NONCE ends in +MS, the length of the owner's leases, which tells others how long a live owner
 * may be silent.
 *
 * lua/lib/lease/lease.lua adds one and a worker removes its own when it settles the job. So a
 * counted lease that is not the worker's own marks an attempt whose owner was lost, and it stays on
 * in the last form. A stock worker that takes the job over writes the slash as "\/", so the lost
 * owner cannot mistake it for its own.
 */
#pragma once

#include "proto/job/payload.h"

struct lease {
    struct span text;
    struct span owner;  /* HOST:PID/NONCE */
    struct span worker; /* HOST:PID */
    int64_t serial;
    bool is_counted;
};

/* The HOST:PID/NONCE of an owner with leases of this length. Release with free. */
char *lease_owner_name(struct span identity, int64_t lease_ms);

/* Reads what stands between the quotes. */
bool lease_parse(struct span text, struct lease *lease);

/* Finds the lease of `owner` in reserved bytes, readable or not, where a script would put one. */
bool lease_find(struct span reserved, struct span owner, struct lease *lease);

/* Adds the bytes as they were before `lease`, found in them, was put there. */
void lease_add_original(struct buffer *out, struct span reserved, const struct lease *lease);

/* Lists up to `max_count` counted leases of a readable payload, newest first, leaving out `own`. */
size_t lease_list_others(const struct payload *payload, struct span own, struct lease *leases,
                         size_t max_count);

/*
 * `out` ends in a copy of the readable `payload`, from `start` on, that was written without its
 * leases. Marks that copy with the latest of those that were lost, which `own` was not.
 */
void lease_mark_lost(struct buffer *out, size_t start, const struct payload *payload,
                     struct span own);

/* Whether a readable payload is the very job that was once reserved under `lease`. */
bool lease_was_on(const struct payload *payload, const struct lease *lease);
