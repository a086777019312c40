/* One command or script call, kept in wire form so that it can be sent again. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "proto/script.h"

#include <hiredis/hiredis.h>
#include <sys/queue.h>

enum redis_outcome {
    REDIS_ANSWERED,
    REDIS_REFUSED,  /* the reply is an error */
    REDIS_UNSENT,   /* the server never got it */
    REDIS_IN_DOUBT, /* no reply came: it may or may not have run */
};

struct redis_result {
    enum redis_outcome outcome;
    redisReply *reply;   /* if answered. Freed after the callback, unless that sets it to NULL */
    const char *problem; /* otherwise */
    bool is_hang_up;     /* the server closed the connection */
    bool is_lasting;     /* see redis_result_is_lasting */
};

typedef void redis_callback(void *owner, struct redis_result *result);

struct redis_request {
    const struct redis_script *script;
    struct buffer arguments;
    size_t argument_count;
    size_t key_count;
    size_t key_offset; /* the first key, in `arguments`, decides where the request goes */
    size_t key_size;
    int64_t blocks_ms; /* how long the server may rightly take to answer */
    int64_t replicas;  /* it is in doubt unless this many replicas confirm what it wrote */
    /* Later requests need not wait for this script call: see core/redis/sequencer.h. */
    bool may_be_overtaken;

    /* The rest belongs to whoever sends it. */
    redis_callback *callback;
    void *owner;
    const char *shard_key; /* stands in for the first key, if there is none */
    bool needs_source;
    struct buffer anchors; /* keys that go before its own */
    size_t anchor_count;
    bool is_asking;           /* for a cluster slot that is on its way to the server */
    int retry_count;          /* after redirections and refusals */
    int64_t deadline_ms;      /* for those of a cluster */
    redisReply *unreplicated; /* its reply, while it waits for replicas */
    uint64_t wire_end;
    struct sequence *sequence;       /* that waits for it, and has replaced its callback */
    redis_callback *sender_callback; /* with these two */
    void *sender;
    STAILQ_ENTRY(redis_request) next;
};

STAILQ_HEAD(request_list, redis_request);

/* Each is released by sending it, or with redis_request_free. A script's keys come first. */
struct redis_request *redis_command(const char *name);
struct redis_request *redis_script(const struct redis_script *script);
void redis_request_free(struct redis_request *request);

/* Of one that has not been sent. */
struct redis_request *redis_request_copy(const struct redis_request *request);

void redis_add_key(struct redis_request *request, const char *key);
void redis_add_anchor(struct redis_request *request, const char *key);
void redis_add(struct redis_request *request, struct span argument);
void redis_add_words(struct redis_request *request, const char *words); /* between spaces */
void redis_add_integer(struct redis_request *request, int64_t argument);

/* Adds the arguments of a request that has no keys. */
void redis_add_all(struct redis_request *request, const struct redis_request *other);

/* What decides where the request goes; absent if anywhere will do. */
struct span redis_request_route(const struct redis_request *request);

/* The key at `index`. All but the first are found from the key before them. */
struct span redis_request_key(const struct redis_request *request, size_t index,
                              struct span previous);

void redis_request_write(const struct redis_request *request, struct buffer *out);

/* Calls back, then frees the reply and the request. */
void redis_request_finish(struct redis_request *request, struct redis_result result);

/* The first, or NULL. */
struct redis_request *request_list_take(struct request_list *list);
void request_list_free(struct request_list *list);

/* Finishes those that are in the list now, which were never sent, with another's failure. */
void request_list_fail(struct request_list *list, const struct redis_result *result);

/* Whether the reply is an error that starts so. */
bool redis_refused_with(const struct redis_result *result, const char *start);

/* Whether the server refused because it is a replica. */
bool redis_result_is_demotion(const struct redis_result *result);

/* Returns 0 if answered. Else the status is EX_TEMPFAIL in doubt, and EX_UNAVAILABLE otherwise. */
int redis_result_check(const struct redis_result *result, struct error *error);

/* Whether a failure lies in the settings, so that waiting will not help. */
bool redis_result_is_lasting(const struct redis_result *result);

/* Replies are read through these, so that one of an unexpected shape reads as empty. */
size_t reply_count(const redisReply *reply);
redisReply *reply_at(const redisReply *reply, size_t index);
int64_t reply_integer(const redisReply *reply);
struct span reply_span(const redisReply *reply);

/* Moves the bytes of a string out of the reply. */
struct buffer reply_take(redisReply *reply);

/* The value of a field in a reply to INFO; absent if it has none. */
struct span reply_info_field(const redisReply *reply, const char *name);
