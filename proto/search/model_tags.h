/* The Eloquent models that a serialized PHP job holds, chosen and named as Horizon does it. */
#pragma once

#include "proto/search/tag_visitor.h"

/* `data` is the JSON value of a payload's member. Returns whether the visitor ended the search. */
bool model_tags_visit(struct span data, tag_visitor *visit, void *owner);
