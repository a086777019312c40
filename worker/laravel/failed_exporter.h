/*
 * Takes failures that PHP did not see or could not record, such as a killed process or a lost
 * worker, out of our failed store and through the application: its hooks, events and own store.
 * A PHP process of its own does that, and lives only while there are any.
 */
#pragma once

#include "worker/config/settings.h"
#include "worker/run/runner.h"

struct failed_exporter;

/* Of `base`, it uses the guards, and the listener's on_change. It starts with a sweep. */
struct failed_exporter *exporter_new(const struct runner *base, struct store *store,
                                     const struct pool_settings *settings);

/* Only once nothing in flight can call back. */
void exporter_free(struct failed_exporter *exporter);

/* A job has just been put in the failed store. */
void exporter_wake(struct failed_exporter *exporter);

/*
 * A job of the application's is done, but may be in its store as failed. Has that record removed,
 * and then calls leases_note_forgotten.
 */
void exporter_forget(struct failed_exporter *exporter, struct job *job);

/* Has PHP free the locks that the job died with. If that fails, its next attempt does. */
void exporter_free_locks(struct failed_exporter *exporter, const struct job *job);

/* Begins to stop, and returns whether it has. What is left waits for the next worker. */
bool exporter_finish(struct failed_exporter *exporter);

void exporter_kill(struct failed_exporter *exporter);
