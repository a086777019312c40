/* What failures have in common: their reason, less what differs from job to job. */
#pragma once

#include "base/buffer.h"

/*
 * Adds the start of the reason's first line, with a "*" for each word that holds a digit or an
 * "@". A number stays where it names the trouble, as in "exit status 3" or "HTTP 503".
 */
void cause_add(struct buffer *out, struct span reason);
