/* The table of groups, which several verbs print. */
#pragma once

#include "ctl/verbs/verb.h"

/* Prints the row of the group `name` in each of these queues. */
int print_group(const struct invocation *call, char *const *queues, const char *name,
                struct error *error);
