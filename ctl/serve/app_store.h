/*
 * The way of `serve` to the failed jobs and batches that a Laravel application keeps. Counting may
 * take seconds, so it has a PHP of its own, and no request waits for it.
 */
#pragma once

#include "core/laravel/session.h"
#include "core/report/app_failed_counts.h"

struct app_store;

/* Begins to count. */
struct app_store *app_store_new(const struct laravel_loop *loop, const struct laravel_app *app);
void app_store_free(struct app_store *app_store);

/* For the questions of requests. */
struct laravel_session *app_store_session(const struct app_store *app_store);

enum app_store_state {
    APP_STORE_COUNTING, /* there are no counts, or only old ones */
    APP_STORE_OK,
    APP_STORE_AWAY, /* the counts are the last that it gave */
};

struct app_store_status {
    enum app_store_state state;
    struct error problem; /* if it is away */
    struct app_failed_counts counts;
};

/* Counts again if that is due, so only while somebody looks. It may run the loop for a moment. */
const struct app_store_status *app_store_look(struct app_store *app_store);

/* This many of the queue's failed jobs have been retried or deleted. */
void app_store_note_removal(struct app_store *app_store, const struct store_queue *queue,
                            int64_t count);
