/* The part of `limit` that sets and shows how many done jobs a queue keeps. */
#pragma once

#include "core/store/history/done_jobs.h"
#include "ctl/verbs/verb.h"

/* Each fills an int64_t of a struct retention. */
option_reader read_keep_done, read_keep_size;

/*
 * Returns an object that has, under each queue's name, the members for its row of limits. Release
 * it with json_decref; NULL on failure.
 */
json_t *retention_rows(struct store *store, char *const *names, struct error *error);
