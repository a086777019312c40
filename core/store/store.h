/* The queues of one Redis deployment under one prefix. Only this folder calls the scripts. */
#pragma once

#include "core/redis/redis.h"
#include "proto/keys.h"
#include "proto/script.h"

enum {
    STORE_TIMEOUT_MS = 10000 /* for programs that do not hold leases */
};

struct store_queue;

struct store {
    struct redis *redis;
    char *prefix;
    bool adds_braces;              /* see struct key_space */
    const struct laravel_app *app; /* whose queues these are, or NULL; opaque in this folder */
    /* NULL, or what store_queue_new calls for a queue with two spellings: see queue/spelling.h. */
    void (*choose_spelling)(struct store_queue *queue);
};

struct store_queue {
    struct store *store;
    char *name;
    char *keys[QUEUE_KEY_COUNT];
    bool has_two_spellings;
    /* For store_let_overlap. */
    bool has_sent_backlog, has_sent_acknowledge, has_sent_complete;
};

/* Not yet connected: call redis_connect on `redis`. Returns NULL if the URL is bad. */
struct store *store_new(struct event_base *base, const char *url, const char *prefix,
                        int64_t timeout_ms, struct error *error);

void store_free(struct store *store);

/* All below need a store that has connected once. */
struct key_space store_key_space(const struct store *store);

struct store_queue *store_queue_new(struct store *store, const char *name);
void store_queue_free(struct store_queue *queue);

/* Fails if Redis may keep the queue's keys apart. The second takes names between commas. */
int store_check_queue(const struct store_queue *queue, struct error *error);
int store_check_queues(struct store *store, const char *names, struct error *error);

/* A call of the script, with the keys of its QUEUE line. */
struct redis_request *store_script(const struct redis_script *script,
                                   const struct store_queue *queue);

/*
 * Lets later requests leave before this script call is answered, if it does no harm that they may
 * run first. They seldom do, as the first such call carries the source.
 */
void store_let_overlap(struct redis_request *request, bool *has_sent_script);

/* Adds those keys for a further queue. */
void store_add_script_keys(struct redis_request *request, const struct store_queue *queue);

/* A key of ours beside the queue, of those that `keys` lacks. Release with free. */
char *store_key_beside(const struct store_queue *queue, const char *what);

/* Adds the key, and frees it. */
void store_add_own_key(struct redis_request *request, char *key);

/* Runs the loop until the request's integer reply is there. */
int store_call_for_integer(struct store *store, struct redis_request *request, int64_t *integer,
                           struct error *error);

/* A sorted set's score of Unix seconds, in milliseconds. Negative if it is no such time. */
int64_t store_score_ms(const redisReply *score);
