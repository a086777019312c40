/* Idempotency keys, each of which belongs to the first request that came with it. */
#pragma once

#include "core/store/store.h"

/* `error` is NULL if Redis has answered. */
typedef void request_key_callback(void *owner, bool is_own, const struct error *error);

struct request_key {
    const char *name;   /* in hex */
    const char *digest; /* of the request */
    int64_t life_ms;
};

/* The texts must last until the callback. */
void request_key_claim(struct store *store, const struct request_key *key,
                       request_key_callback *callback, void *owner);
