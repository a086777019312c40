/* What one shard says about itself. Each call runs the loop until it has its answer. */
#pragma once

#include "core/store/store.h"

/* Read it with reply_info_field, and release it with freeReplyObject. NULL on failure. */
redisReply *server_info_read(struct store *store, const struct redis_shard *shard,
                             struct error *error);

struct server_memory {
    const char *server;
    int64_t used_bytes;
    int64_t max_bytes; /* 0 if it has no limit */
};

/* Visits each shard, until one fails. */
int server_info_walk_memory(struct store *store,
                            void (*visit)(void *owner, const struct server_memory *memory),
                            void *owner, struct error *error);

/* The value of a setting; release with free. NULL where CONFIG is kept from clients. */
char *server_info_setting(struct store *store, const struct redis_shard *shard, const char *name);

/* By how much its clock is at least ahead of ours, or behind if negative. */
int server_info_clock_skew(struct store *store, const struct redis_shard *shard, int64_t *skew_ms,
                           struct error *error);

/* Adds " +NAME", as in an ACL rule, for each command that the programs need and may not run. */
int server_info_denied_commands(struct store *store, const struct redis_shard *shard,
                                struct buffer *denied, struct error *error);
