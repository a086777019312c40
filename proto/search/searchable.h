/*
 * What a search for text looks at: the values that people put in a job, as plain text. Keys are
 * left out, as most of them are in every job. Each value ends in a NUL, so no match spans two.
 */
#pragma once

#include "proto/job/payload.h"

/* Adds the strings and numbers of valid JSON. */
void searchable_add_values(struct buffer *out, struct span json);

/* Adds a job's name, tags and values, without its settings. Or all of it, if it is no object. */
void searchable_add_payload(struct buffer *out, const struct payload *payload);
