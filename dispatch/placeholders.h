/* GNU parallel's placeholders, such as {}, {/.} and {#}, and those that name a column. */
#pragma once

#include "base/buffer.h"
#include "dispatch/item.h"

/* In a command, ${1} and ${name} are left for a shell to read. */
enum placeholder_place {
    IN_VALUE,
    IN_COMMAND,
};

/*
 * Adds `text` with them filled, and returns how many it had. Fails if one names a column that the
 * row does not have, or is one that only GNU parallel can fill.
 */
int placeholders_fill(struct buffer *out, struct span text, enum placeholder_place place,
                      const struct item *item, struct error *error);
