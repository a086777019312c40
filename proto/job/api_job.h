/* What keeps the jobs that came through the HTTP API apart from all others. */
#pragma once

#include "base/identity.h"
#include "base/span.h"

/* Their unique keys start so, and no others do. lua/lib/payload.lua has it too. */
#define API_KEY_SCOPE "queue-work:api:"

/* Their ids are UUIDs of version 8, the one for private use. Every other producer makes 4 or 7. */
enum {
    UUID_VERSION_INDEX = 14
};

static inline void api_id_mark(char uuid[UUID_LENGTH])
{
    uuid[UUID_VERSION_INDEX] = '8';
}

static inline bool api_id_is_marked(struct span id)
{
    return id.size == UUID_LENGTH && id.data[UUID_VERSION_INDEX] == '8';
}
