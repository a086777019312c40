/*
 * A job may end well after others have given its holder up for lost. If it then waits for a retry
 * or is recorded as failed, it still carries the lost lease, by which it is found and made done.
 * One that has started again is left alone, and one that was cancelled is found nowhere.
 */
#pragma once

#include "worker/lease/held_jobs.h"

/* Starts the search. If the job is found nowhere, it is finished with the result `otherwise`. */
void leases_settle_late(struct job *job, enum settle_result otherwise);

/* Answers on_late_success: whether the job had a record. */
void leases_note_forgotten(struct job *job, bool is_forgotten);

/* Each of these accepts NULL. */
void late_successes_advance(struct late_successes *all);
bool late_successes_are_sought(const struct late_successes *all);
void late_successes_free(struct late_successes *all);
