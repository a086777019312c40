/* What failures have in common: their error, less what differs from job to job. */
#pragma once

#include "base/buffer.h"

/*
 * Adds the start of the reason's first line, with a "*" for each id, number, time and address. A
 * code stays, as in "exit status 3" or "SMTP 550", and so does a name such as S3 or utf-8.
 */
void cause_add(struct buffer *out, struct span reason);

/* The same for "REASON: ERROR", or for the reason alone if the error is empty. */
void cause_add_with_error(struct buffer *out, struct span reason, struct span error);
