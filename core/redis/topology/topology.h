/* What differs between kinds of deployment. For this folder alone. */
#pragma once

#include "core/redis/connection/link.h"
#include "core/redis/topology/shard_list.h"

/* The servers that the URL names. The client owns them, and they outlive its topology. */
struct seeds {
    struct redis_link **links;
    size_t count;
    const struct link_settings *data_settings; /* for further links to servers that hold keys */
    struct timer *on_move; /* to be started when keys may have gone to another server */
};

/* The first member of each kind's own struct. */
struct topology {
    const struct topology_type *type;
    bool is_sharded;   /* keys of different slots may be on different servers */
    bool cannot_block; /* a blocking command would cost the connection */
};

struct topology_type {
    enum redis_kind kind;

    /* As link_send. */
    void (*send)(struct topology *topology, struct redis_request *request);

    /* The link that a request for the key would take now; NULL if that is not known. */
    struct redis_link *(*link_of)(struct topology *topology, struct span key);

    /* Another connection to the server of `key` has met with this failure. May be NULL. */
    void (*suspect)(struct topology *topology, struct span key, const struct redis_result *failure);

    /* These two are NULL where one server has all keys. */
    bool (*keys_go_together)(const struct topology *topology, struct span key, struct span other);
    int (*find_shards)(struct topology *topology, struct redis_shards *shards, struct error *error);

    void (*free)(struct topology *topology);
};

struct topology *single_new(struct redis_link *link);

/* The seeds are sentinels. */
struct topology *sentinel_new(const struct seeds *seeds, const char *service);

struct redis_request *cluster_map_request(void);

/* `map` is what the seed `source` replied to that request. */
struct topology *cluster_new(const struct seeds *seeds, const struct redis_link *source,
                             const redisReply *map);

struct proxy_traits {
    bool is_sharded;
    bool cannot_block;
    bool is_codis; /* which moves keys between its shards while they are in use */
};

struct topology *proxy_new(const struct seeds *seeds, struct proxy_traits traits);
