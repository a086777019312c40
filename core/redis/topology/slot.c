#include "core/redis/topology/slot.h"

#include "proto/keys.h"

#include <inttypes.h>
#include <stdio.h>

struct span slot_hashed_part(struct span key)
{
    struct span tag = hash_tag_of(key);
    return tag.data ? tag : key;
}

/* CRC-16/XMODEM. */
uint16_t slot_of(struct span key)
{
    struct span part = slot_hashed_part(key);
    unsigned crc = 0;

    for (size_t i = 0; i < part.size; i++) {
        crc ^= (unsigned)(unsigned char)part.data[i] << 8;
        for (int bit = 0; bit < 8; bit++)
            crc = (crc << 1) ^ (crc & 0x8000 ? 0x1021 : 0);
    }
    return (uint16_t)(crc % SLOT_COUNT);
}

/* Scrambled, because twemproxy's usual hash sends keys that look alike to the same shard. */
struct sample_key slot_sample_key(uint32_t number, uint32_t variant)
{
    uint64_t tag = (number + UINT64_C(1)) * UINT64_C(0x9e3779b97f4a7c15);
    struct sample_key key;

    snprintf(key.text, sizeof key.text, "queue-work:%" PRIu32 ":{%016" PRIx64 "}", variant, tag);
    return key;
}
