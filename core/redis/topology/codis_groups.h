/* The groups behind Codis. Its own map shows even one that has just been given its first slot. */
#pragma once

#include "core/redis/topology/topology.h"

/* Runs the loop. */
int codis_find_groups(struct event_base *base, struct redis_link *link, struct redis_shards *shards,
                      struct error *error);
