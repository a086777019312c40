/* Passing a queue's failed jobs on to an application's own store, a record at a time. */
#pragma once

#include "core/store/store.h"

enum {
    FAILED_EXPORT_MS = 60000 /* the most that the application may take for one record */
};

/*
 * Removes the record `exported_id`, if that is given, and finds the next unclaimed one from
 * `offset` on. With `claim_ms`, no other worker finds it for that long, or longer if it was claimed
 * before.
 */
struct redis_request *failed_export_request(const struct store_queue *queue,
                                            struct span exported_id, int64_t offset,
                                            int64_t claim_ms);

struct failed_export_step {
    bool is_at_end;
    int64_t offset;      /* to go on from */
    struct span id;      /* absent if this step found no record */
    int64_t claim_count; /* this claim included */
    struct span summary;
    struct span payload;
};

/* Its spans are the reply's. */
struct failed_export_step failed_export_read(const redisReply *reply);
