/*
 * The settings that queue.yaml declares for a queue. Redis keeps the text of those in force, so
 * that the next declaration can undo what it lacks.
 *
 * Hosts' files differ during a deploy. A declaration takes effect at once, unless it is empty or
 * has lately been replaced. Those two wait until no worker has sent the one in force for a while.
 */
#pragma once

#include "core/store/queue/settings/limits.h"
#include "proto/json/json.h"

enum {
    MAX_DECLARED_GROUPS = 200, /* one call sets them all */
    DECLARATION_INTERVAL_MS = 10000,
};

#define EMPTY_DECLARATION "{}"

/* What it points to is not owned. */
struct declaration {
    const char *queue;
    /* JSON: the members of declaration_members, and in `groups` the same under each one's name. */
    const char *text;
    bool is_edited; /* a reload has just changed it, so it waits for no other */
};

struct declarations {
    struct declaration *items;
    size_t count;
    bool is_complete; /* any other queue has the empty declaration */
};

/* Its `text` is NULL if nothing is said of the queue. */
struct declaration declarations_find(const struct declarations *declarations, const char *queue);

/* A new object of the settings that are given, as lua/lib/limit/limit_settings.lua takes them. */
json_t *declaration_members(const struct limit_settings *settings);

/* The reply is an enum declare_result. */
struct redis_request *declare_request(const struct store_queue *queue,
                                      const struct declaration *declaration);

/* Calls `visit` for each queue whose declaration has another value for one of these settings. */
int declarations_compare(struct store *store, char *const *names,
                         const struct limit_settings *settings, void (*visit)(const char *queue),
                         struct error *error);
