#include "core/store/queue/push/request_key.h"

#include "lua/scripts.h"

#include <stdlib.h>

struct claim {
    struct store *store;
    struct request_key key;
    char *redis_key;
    request_key_callback *callback;
    void *owner;
};

static void conclude(struct claim *claim, const struct redis_result *result, bool is_own)
{
    struct error error;

    claim->callback(claim->owner, is_own, redis_result_check(result, &error) < 0 ? &error : NULL);
    free(claim->redis_key);
    free(claim);
}

static void on_compared(void *claim, struct redis_result *result)
{
    conclude(claim, result, result->outcome == REDIS_ANSWERED && reply_integer(result->reply) == 1);
}

/* A full Redis refuses the SET even for a repeat, which the script can still answer. */
static void on_set(void *owner, struct redis_result *result)
{
    struct claim *claim = owner;
    bool is_taken = result->outcome == REDIS_ANSWERED && result->reply->type == REDIS_REPLY_NIL;

    if (!is_taken && result->outcome != REDIS_REFUSED) {
        conclude(claim, result, true);
        return;
    }

    struct redis_request *request = redis_script(&script_request_claim);
    request_claim_add_keys(request, .claim = text_copy(claim->redis_key));
    request_claim_add_args(request, .digest = span_of(claim->key.digest),
                           .life_ms = claim->key.life_ms);
    request->may_be_overtaken = true;
    redis_send(claim->store->redis, request, on_compared, claim);
}

/* Nearly every key is new, and a plain SET costs Redis a fraction of a script. */
void request_key_claim(struct store *store, const struct request_key *key,
                       request_key_callback *callback, void *owner)
{
    struct claim *claim = allocate(1, sizeof *claim);
    struct redis_request *request = redis_command("SET");

    *claim = (struct claim){store, *key,
                            text_format("%s" OWN_KEY_STEM "request:%s", store->prefix, key->name),
                            callback, owner};
    redis_add_key(request, claim->redis_key);
    redis_add(request, span_of(key->digest));
    redis_add_words(request, "NX PX");
    redis_add_integer(request, key->life_ms);
    redis_send(store->redis, request, on_set, claim);
}
