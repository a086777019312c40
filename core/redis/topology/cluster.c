/*
 * Redis Cluster. A request goes to the node that has its slot, and is sent again only if it is
 * known not to have run. The map is read afresh when a node fails, redirects or falls silent.
 */
#include "base/clock.h"
#include "core/redis/topology/cluster_map.h"
#include "core/redis/topology/first_responder.h"

#include <stdlib.h>

enum {
    REFRESH_INTERVAL_MS = 200, /* at the least */
    SILENCE_MS = 400,          /* after which a node may have been replaced */
    RETRY_MS = 20,
    MAX_IMMEDIATE_RETRIES = 2, /* a MOVED, and then an ASK */
};

struct cluster {
    struct topology topology;
    int64_t timeout_ms;
    struct first_responder *first_responder;
    struct timer *refresh;
    int64_t refreshed_ms;
    struct timer *watch;
    struct request_list parked; /* until the map is fresh, or a slot has moved on */
    struct timer *retry;
    struct cluster_map map;
};

static void refresh_now(void *owner)
{
    struct cluster *cluster = owner;

    cluster->refreshed_ms = monotonic_ms();
    first_responder_start(cluster->first_responder);
}

static void refresh_soon(struct cluster *cluster)
{
    if (!timer_is_running(cluster->refresh))
        timer_start_at(cluster->refresh, cluster->refreshed_ms + REFRESH_INTERVAL_MS);
}

static void send_on(struct cluster *cluster, struct redis_link *link, struct redis_request *request)
{
    link_send(link, request);
    if (!timer_is_running(cluster->watch))
        timer_start(cluster->watch, SILENCE_MS);
}

static struct redis_link *link_of(struct topology *topology, struct span key)
{
    return cluster_map_link(&((struct cluster *)topology)->map, key);
}

/* What names no key may go anywhere, so it goes where there is a connection. */
static void route(struct cluster *cluster, struct redis_request *request)
{
    struct span key = redis_request_route(request);
    struct redis_link *link = cluster_map_link(&cluster->map, key);

    for (size_t i = 0; !key.data && i < cluster->map.count; i++)
        if (link_steady_since_ms(cluster->map.nodes[i].link) != NEVER &&
            link_silence_ms(cluster->map.nodes[i].link) < SILENCE_MS)
            link = cluster->map.nodes[i].link;
    request->is_asking = false;
    send_on(cluster, link, request);
}

static void send_request(struct topology *topology, struct redis_request *request)
{
    struct cluster *cluster = (struct cluster *)topology;

    request->deadline_ms = monotonic_ms() + cluster->timeout_ms;
    route(cluster, request);
}

static void send_parked(void *owner)
{
    struct cluster *cluster = owner;

    for (struct redis_request *request; (request = request_list_take(&cluster->parked));)
        route(cluster, request);
}

static void park(struct cluster *cluster, struct redis_request *request, int64_t max_ms)
{
    STAILQ_INSERT_TAIL(&cluster->parked, request, next);
    if (!timer_is_running(cluster->retry))
        timer_start(cluster->retry, max_ms);
}

static bool has_parked(const struct cluster *cluster, uint16_t slot)
{
    const struct redis_request *request;

    STAILQ_FOREACH (request, &cluster->parked, next)
        if (slot_of(redis_request_route(request)) == slot)
            return true;
    return false;
}

/* The problem reads `MOVED SLOT HOST:PORT`, or ASK for one that is still on its way. */
static bool follow(struct cluster *cluster, struct redis_link *from, struct redis_request *request,
                   const struct redis_result *result)
{
    const char *where = strrchr(result->problem, ' ') + 1;
    uint16_t slot = slot_of(redis_request_route(request));
    struct endpoint endpoint;

    if (!endpoint_read(span_of(where), link_endpoint(from)->host, &endpoint))
        return false;
    uint16_t index = cluster_map_node(&cluster->map, &endpoint);
    struct redis_link *link = cluster->map.nodes[index].link;

    /* Those who hold leases in the slot have been kept waiting too. */
    link_note_break(link);
    request->is_asking = redis_refused_with(result, "ASK ");
    if (!request->is_asking) {
        cluster->map.owners[slot] = index;
        refresh_soon(cluster);
    }
    /* It must not pass an earlier request that was told to try again. */
    if ((request->is_asking || request->retry_count <= MAX_IMMEDIATE_RETRIES) &&
        !has_parked(cluster, slot))
        send_on(cluster, link, request);
    else
        park(cluster, request, RETRY_MS);
    return true;
}

static bool on_failure(void *owner, struct redis_link *link, struct redis_request *request,
                       struct redis_result *result)
{
    struct cluster *cluster = owner;

    /* The link's own commands have no deadline, nor has the request for the map. */
    if (request->deadline_ms == 0)
        return false;
    if (!link_is_active(link) || redis_refused_with(result, "CLUSTERDOWN"))
        refresh_soon(cluster);
    if (monotonic_ms() >= request->deadline_ms) {
        if (redis_refused_with(result, "ASK ") || redis_refused_with(result, "TRYAGAIN"))
            result->problem = "TRYAGAIN the slot is still on its way to another shard: let the "
                              "resharding finish, or run `redis-cli --cluster fix`";
        return false;
    }

    request->retry_count++;
    if (redis_refused_with(result, "MOVED ") || redis_refused_with(result, "ASK "))
        return follow(cluster, link, request, result);
    if (redis_refused_with(result, "TRYAGAIN")) {
        park(cluster, request, RETRY_MS);
        return true;
    }
    if (result->outcome == REDIS_UNSENT && request->retry_count == 1) {
        park(cluster, request, 3 * REFRESH_INTERVAL_MS);
        return true;
    }
    return false;
}

static void watch_for_silence(void *owner)
{
    struct cluster *cluster = owner;
    int64_t longest_ms = -1;

    for (size_t i = 0; i < cluster->map.count; i++)
        if (cluster->map.nodes[i].has_slots)
            longest_ms = larger(longest_ms, link_silence_ms(cluster->map.nodes[i].link));
    if (longest_ms >= SILENCE_MS)
        refresh_soon(cluster);
    if (longest_ms >= 0)
        timer_start(cluster->watch, SILENCE_MS);
}

static struct redis_request *ask_for_map(UNUSED void *owner)
{
    return cluster_map_request();
}

static bool accept_map(void *owner, struct redis_link *link, struct redis_result *result)
{
    struct cluster *cluster = owner;

    if (result->outcome != REDIS_ANSWERED)
        return false;
    if (reply_count(result->reply) == 0) {
        result->outcome = REDIS_UNSENT;
        result->problem = "the node belongs to no cluster";
        return false;
    }

    /* While trouble lasts the nodes are asked by turns, as this one may be cut off. */
    first_responder_rotate(cluster->first_responder);
    cluster_map_read(&cluster->map, link, result->reply);
    for (size_t i = 0; i < cluster->map.count; i++)
        if (!cluster->map.nodes[i].has_slots &&
            link_silence_ms(cluster->map.nodes[i].link) >= SILENCE_MS)
            link_drop(cluster->map.nodes[i].link, "another has replaced it");
    timer_start_soon(cluster->map.seeds->on_move);
    timer_stop(cluster->retry);
    send_parked(cluster);
    return true;
}

static void keep_old_map(void *owner, UNUSED const struct redis_result *failure)
{
    send_parked(owner);
}

static void on_new_link(void *owner, struct redis_link *link)
{
    struct cluster *cluster = owner;

    link_intercept(link, on_failure, cluster);
    first_responder_add(cluster->first_responder, link);
}

static void suspect(struct topology *topology, UNUSED struct span key,
                    UNUSED const struct redis_result *failure)
{
    refresh_soon((struct cluster *)topology);
}

static bool keys_go_together(UNUSED const struct topology *topology, struct span key,
                             struct span other)
{
    return slot_of(key) == slot_of(other);
}

static int find_shards(struct topology *topology, struct redis_shards *shards,
                       UNUSED struct error *error)
{
    struct cluster *cluster = (struct cluster *)topology;

    /* Nothing redirects a command that names no key, so only a fresh map will do. */
    if (monotonic_ms() - cluster->refreshed_ms >= REFRESH_INTERVAL_MS)
        refresh_now(cluster);
    while (first_responder_is_running(cluster->first_responder))
        event_base_loop(cluster->map.seeds->data_settings->base, EVLOOP_ONCE);
    cluster_map_list(&cluster->map, shards);
    return 0;
}

static void free_cluster(struct topology *topology)
{
    struct cluster *cluster = (struct cluster *)topology;

    cluster_map_close(&cluster->map);
    request_list_free(&cluster->parked);
    first_responder_free(cluster->first_responder);
    timer_free(cluster->refresh);
    timer_free(cluster->watch);
    timer_free(cluster->retry);
    free(cluster);
}

struct redis_request *cluster_map_request(void)
{
    struct redis_request *request = redis_command("CLUSTER");
    redis_add(request, SPAN("SLOTS"));
    return request;
}

struct topology *cluster_new(const struct seeds *seeds, const struct redis_link *source,
                             const redisReply *map)
{
    static const struct first_responder_type question = {ask_for_map, accept_map, keep_old_map};
    static const struct topology_type type = {
        .kind = REDIS_CLUSTER,
        .send = send_request,
        .link_of = link_of,
        .suspect = suspect,
        .keys_go_together = keys_go_together,
        .find_shards = find_shards,
        .free = free_cluster,
    };
    struct event_base *base = seeds->data_settings->base;
    struct cluster *cluster = allocate(1, sizeof *cluster);

    cluster->topology = (struct topology){.type = &type, .is_sharded = true};
    cluster->timeout_ms = seeds->data_settings->timeout_ms;
    cluster->first_responder = first_responder_new(base, &question, cluster);
    cluster->refresh = timer_new(base, refresh_now, cluster);
    cluster->refreshed_ms = monotonic_ms();
    cluster->watch = timer_new(base, watch_for_silence, cluster);
    cluster->retry = timer_new(base, send_parked, cluster);
    STAILQ_INIT(&cluster->parked);

    cluster->map.seeds = seeds;
    cluster->map.on_new_link = on_new_link;
    cluster->map.owner = cluster;
    cluster_map_open(&cluster->map);
    cluster_map_read(&cluster->map, source, map);
    return &cluster->topology;
}
