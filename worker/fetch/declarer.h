/*
 * Keeps one queue's declared settings in Redis. It sends them before the first poll, when a poll
 * finds that Redis has lost them, and at intervals, which shows that they are still wanted.
 */
#pragma once

#include "core/store/queue/settings/declaration.h"

struct declarer;

/* NULL if the declaration has no text. `on_ready` comes when declarer_is_ready has become true. */
struct declarer *declarer_new(struct event_base *base, const struct store_queue *queue,
                              struct declaration declaration, void (*on_ready)(void *owner),
                              void *owner);

/* All below take NULL. */

/* Only once nothing in flight can call back. */
void declarer_free(struct declarer *declarer);

/* Sends nothing more. */
void declarer_close(struct declarer *declarer);

/* Whether no job may start while Redis lacks a declaration. */
bool declarer_is_required(const struct declarer *declarer);

/* Whether the queue may be polled. */
bool declarer_is_ready(const struct declarer *declarer);

/* A poll has found no declaration. */
void declarer_restore(struct declarer *declarer);
