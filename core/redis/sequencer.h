/*
 * Keeps requests in the order in which they were made.
 *
 * A script call can be turned away and sent again: Redis lacks the script, or its keys have moved.
 * Whatever had been sent behind it would then run first. So later requests for the same slot wait
 * until the call has finished. They then leave together, and a call with others behind it carries
 * its source, so no request waits for more than one round of others.
 */
#pragma once

#include "core/redis/topology/topology.h"

/* A zeroed one is ready. */
struct sequencer {
    LIST_HEAD(, sequence) sequences;
};

/* As the topology's own `send`. */
void sequencer_send(struct sequencer *sequencer, struct topology *topology,
                    struct redis_request *request);

/* Drops the waiting requests without calling back. */
void sequencer_free(struct sequencer *sequencer);
