/*
 * A validating JSON scanner that yields byte spans and decodes nothing, so that what passes
 * through it arrives as sent. It accepts what PHP's json_decode accepts: RFC 8259 in valid UTF-8,
 * without unpaired surrogate escapes.
 */
#pragma once

#include "base/span.h"

enum {
    SCAN_MAX_DEPTH = 512
};

struct scanner {
    const char *at; /* after a failure, where the problem is */
    const char *end;
    const char *problem; /* NULL while all is well */
    int depth_left;
    char closer; /* of the container being listed */
    bool started;
};

struct json_member {
    struct span name; /* between its quotes, still escaped; absent in an array */
    struct span value;
};

/* Checks that `text` is one value, nested `depth` deep at most. Look at `problem` after. */
struct scanner scan_value(struct span text, int depth);

/* Each starts to list the one object, or array, that `text` must be. */
struct scanner scan_object(struct span text);
struct scanner scan_array(struct span text);

/* Yields the next member or element. False at the end, and at a problem. */
bool scan_next(struct scanner *scanner, struct json_member *member);

/* The value of the last member of a valid `object` that has this name; absent if none has. */
struct span scan_member(struct span object, struct span name);
