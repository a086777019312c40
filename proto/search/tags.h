/*
 * A job's tags: those in its `tags` member, which dispatch and Horizon write, and then the
 * Eloquent models that a PHP job holds, as App\Models\User:17.
 */
#pragma once

#include "proto/job/payload.h"
#include "proto/search/tag_visitor.h"

enum {
    MAX_SHOWN_TAGS = 64
};

/* Returns whether the visitor ended the search. A tag may come more than once. */
bool tags_visit(const struct payload *payload, tag_visitor *visit, void *owner);

bool tags_include(const struct payload *payload, struct span tag);

/* Adds a JSON array of the first MAX_SHOWN_TAGS different tags, and returns how many it has. */
size_t tags_add_json(struct buffer *out, const struct payload *payload);

/* A quick test: if it is false, the job has no tags. */
bool tags_may_exist(const struct payload *payload);
