/*
 * Takes failures that PHP did not see or could not record, such as a killed process or a lost
 * worker, out of our failed store and through the application: its hooks, events and own store.
 * A PHP process of its own does that, and lives only while there are any.
 */
#pragma once

#include "worker/config/settings.h"
#include "worker/run/runner.h"

struct clerk;

/* Of `base`, it uses the guards, and the listener's on_change. It starts with a look. */
struct clerk *clerk_new(const struct runner *base, struct store *store,
                        const struct pool_settings *settings);

/* Only once nothing in flight can call back. */
void clerk_free(struct clerk *clerk);

/* A job has just been put in the failed store. */
void clerk_wake(struct clerk *clerk);

/*
 * A job of the application's is done, but may be in its store as failed. Has that record removed,
 * and then calls custody_note_forgotten.
 */
void clerk_forget(struct clerk *clerk, struct job *job);

/* For a pool that is stopping: whether it need not wait. What is left waits for the next worker. */
bool clerk_has_finished(struct clerk *clerk);

void clerk_kill(struct clerk *clerk);
