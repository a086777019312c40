/* Where timetables come from. A kind is a `struct source`, chosen in source_open. */
#pragma once

#include "core/process/guards.h"
#include "core/startup/location.h"
#include "schedule/sources/timetable.h"

/* Gets a timetable to release, or else an error. */
typedef void source_callback(void *owner, struct timetable *timetable, const struct error *error);

struct source {
    const char *name; /* for messages */

    /* Calls back once, inside this call or later. It is not called again until then. */
    void (*load)(struct source *source, source_callback *callback, void *owner);

    /* Like `load`, for only what changes with each minute. NULL if nothing does. */
    void (*load_minute)(struct source *source, source_callback *callback, void *owner);

    /* Frees the source, and drops a load that is under way without calling back. */
    void (*free)(struct source *source);
};

extern const struct option_table source_options;

/* Whether the flags name crontabs, which then are the only tasks. */
bool source_is_crontabs(const struct command_line *line);

/*
 * Chooses by the flags and by `config`, which it takes over and which may be NULL. With nothing to
 * take tasks from, it succeeds and `*source` is NULL. `line` must outlive the source.
 */
int source_open(const struct command_line *line, struct document *config, bool is_for_display,
                struct source **source, struct error *error);

/* Runs the loop until it has a timetable. NULL on failure. */
struct timetable *source_load_and_wait(struct source *source, struct event_base *base,
                                       struct error *error);
