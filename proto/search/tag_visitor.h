/* How a job's tags are handed over, wherever they come from. */
#pragma once

#include "base/span.h"

/* The tag is plain text, and lasts for the call. Return true to end the search. */
typedef bool tag_visitor(void *owner, struct span tag);
