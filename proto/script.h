/* A Lua script, as the build embeds it. */
#pragma once

struct redis_script {
    const char *sha1;
    const char *source;
    const char *anchored_sha1; /* of anchor_check followed by the source: see codis_anchor.h */
    const char *anchor_check;
};
