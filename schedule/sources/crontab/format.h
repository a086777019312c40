/* Tells a system crontab, whose entries name a user, from a user's, by what this host has. */
#pragma once

#include "base/error.h"
#include "base/span.h"

enum crontab_format {
    CRONTAB_UNKNOWN,
    CRONTAB_USER,
    CRONTAB_SYSTEM,
};

/* Fails with the number of a line if nothing settles it, or if two lines disagree. */
int crontab_find_format(struct span text, enum crontab_format *format, size_t *line_number,
                        struct error *error);

/* Whether the word after the times is one more of them, as in a line for Quartz or Spring. */
bool crontab_is_time_field(struct span word);
