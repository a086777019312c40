/*
 * Makes a script behind Codis run where its keys are, or not at all.
 *
 * Codis looks only at a script's first key. While its slot moves, the script runs on the old server
 * if that key exists there, and else on the new one. The keys of a hash tag move in one step, and
 * overwrite what the new server has. So a first key that is absent, as an empty list is, would
 * have the script's writes lost.
 *
 * Each hash tag therefore gets an anchor: a key that exists, moves with the others, and is named
 * first. A key without a tag gets its own, in its slot. A script runs only on a server that has the
 * anchors of all its keys, which also shows when a new group has parted keys that were together.
 *
 * A bare command needs none. Its only key leads it to the right server, unless it creates that key.
 */
#pragma once

#include "core/redis/connection/link.h"

/* Adds the anchors to a script call that has all its keys. */
void anchors_add(struct redis_request *request);

/* Sends what creates them, each beside its keys. The call can follow at once on the same link. */
void anchors_create(struct redis_link *link, const struct redis_request *request);

bool is_anchor(struct span key);
