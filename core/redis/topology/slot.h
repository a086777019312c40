/* Which keys a cluster or a sharding proxy keeps together. */
#pragma once

#include "base/span.h"

enum {
    SLOT_COUNT = 16384,
    SAMPLES_FOR_EVERY_SLOT = 16 * SLOT_COUNT,
};

/* The part of a key that decides its shard: its hash tag, or else all of it. */
struct span slot_hashed_part(struct span key);

/* Redis Cluster's slot. */
uint16_t slot_of(struct span key);

struct sample_key {
    char text[48];
};

/* Keys that name nothing, to learn where they lead. Those of one `number` share a hash tag. */
struct sample_key slot_sample_key(uint32_t number, uint32_t variant);
