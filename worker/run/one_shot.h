/* Runs each job in a process of its own. */
#pragma once

#include "worker/run/runner.h"

/* What it points to must outlive the runner. */
struct one_shot_settings {
    char *const *handler; /* one program for every job, or NULL */
    const char *folder;   /* where handlers run; NULL for ours */
    const char *job_folder;
    bool allows_commands;
    int nice;
    int64_t memory_bytes;
};

/* `base` gives the guards and the listener. */
struct runner *one_shot_new(const struct runner *base, const struct one_shot_settings *settings);
