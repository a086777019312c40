/*
 * A proxy such as twemproxy or Codis. It routes by the first key and checks no other, passes on
 * only commands that name a key, and reports a shard's lost reply as if it were a refusal.
 */
#include "core/redis/topology/codis_anchor.h"
#include "core/redis/topology/shard_probe.h"
#include "core/redis/topology/slot.h"
#include "proto/keys.h"

#include <stdlib.h>

enum {
    /* A proxy answers in order, so each hash tag gets a connection and waits for no other shard. */
    MAX_SLOT_LINKS = 32,
    /* Anchors that are still missing after so many tries are on another shard. */
    MAX_ANCHOR_TRIES = 3,
};

struct slot_link {
    struct redis_link *link;
    uint16_t slot;
};

struct proxy {
    struct topology topology;
    const struct seeds *seeds;
    bool is_codis;
    struct slot_link slot_links[MAX_SLOT_LINKS]; /* the first one's link is the seed */
    size_t slot_link_count;

    struct request_list refused; /* by us; their callbacks run on the next turn */
    struct timer *refusal;
};

static bool retry_with_anchors(struct redis_link *link, struct redis_request *request,
                               struct redis_result *result)
{
    if (request->retry_count++ == MAX_ANCHOR_TRIES) {
        result->problem = "the proxy is spreading the keys of a queue over its shards, and its "
                          "jobs cannot run: move the slots back, and put the queue's name in "
                          "braces, as in {NAME}, before you add a group";
        return false;
    }
    anchors_create(link, request);
    link_send(link, request);
    return true;
}

/* Redis's own errors start with a code, or speak of the script or command that it refused. */
static bool on_failure(UNUSED void *owner, struct redis_link *link, struct redis_request *request,
                       struct redis_result *result)
{
    static const char *const certain[] = {"script", "command", "Connection refused"};

    if (redis_refused_with(result, "NOANCHOR "))
        return retry_with_anchors(link, request, result);
    if (!result->reply || !redis_refused_with(result, "ERR "))
        return false;
    for (size_t i = 0; i < COUNT_OF(certain); i++)
        if (strstr(result->problem, certain[i]))
            return false;

    char *problem =
        text_format(strstr(result->problem, "Invalid argument")
                        ? "the proxy dropped a shard that is full (OOM), busy or loading (%s)"
                        : "the proxy lost touch with a shard (%s)",
                    result->problem);
    redis_request_finish(request,
                         (struct redis_result){.outcome = REDIS_IN_DOUBT, .problem = problem});
    free(problem);
    return true;
}

static struct redis_link *link_of(struct topology *topology, struct span key)
{
    struct proxy *proxy = (struct proxy *)topology;
    struct redis_link *seed = *proxy->seeds->links;
    uint16_t slot = topology->is_sharded ? slot_of(key) : 0;

    for (size_t i = 0; i < proxy->slot_link_count; i++)
        if (proxy->slot_links[i].slot == slot)
            return proxy->slot_links[i].link;
    if (proxy->slot_link_count == MAX_SLOT_LINKS)
        return proxy->slot_links[slot % MAX_SLOT_LINKS].link;

    struct redis_link *link = proxy->slot_link_count == 0
                                  ? seed
                                  : link_new(proxy->seeds->data_settings, link_endpoint(seed));
    link_intercept(link, on_failure, proxy);
    proxy->slot_links[proxy->slot_link_count++] = (struct slot_link){link, slot};
    return link;
}

static bool keys_go_together(const struct topology *topology, struct span key, struct span other)
{
    /* One group can become two, and two tags that were together may then part. */
    bool may_part = ((const struct proxy *)topology)->is_codis && hash_tag_of(key).data &&
                    hash_tag_of(other).data;

    return !(topology->is_sharded || may_part) ||
           span_equals(slot_hashed_part(key), slot_hashed_part(other));
}

/* Why the request must not be sent, or NULL. */
static const char *refusal_reason(const struct topology *topology,
                                  const struct redis_request *request)
{
    struct span first = redis_request_route(request);
    struct span key = first;

    if (request->replicas > 0)
        return "a proxy cannot wait for replicas";
    for (size_t i = 1; i < request->key_count; i++) {
        key = redis_request_key(request, i, key);
        if (!keys_go_together(topology, key, first))
            return "the proxy would spread these keys over its shards: put the queue's name in "
                   "braces, as in {NAME}";
    }
    return NULL;
}

static void refuse(void *owner)
{
    struct proxy *proxy = owner;

    for (struct redis_request *request; (request = request_list_take(&proxy->refused));)
        redis_request_finish(request, (struct redis_result){
                                          .outcome = REDIS_REFUSED,
                                          .problem = refusal_reason(owner, request),
                                      });
}

static void send_request(struct topology *topology, struct redis_request *request)
{
    struct proxy *proxy = (struct proxy *)topology;

    if (refusal_reason(topology, request)) {
        STAILQ_INSERT_TAIL(&proxy->refused, request, next);
        timer_start_soon(proxy->refusal);
        return;
    }
    if (request->key_count == 0 && !request->script)
        request = shard_probe_wrap(request, request->shard_key ? request->shard_key : "queue-work");
    if (proxy->is_codis && request->script && request->key_count > 0)
        anchors_add(request);
    link_send(link_of(topology, redis_request_route(request)), request);
}

static int find_shards(struct topology *topology, struct redis_shards *shards, struct error *error)
{
    const struct proxy *proxy = (struct proxy *)topology;
    struct shard_probe probe = {0};

    if (proxy->is_codis)
        return codis_find_groups(proxy->seeds->data_settings->base, *proxy->seeds->links, shards,
                                 error);
    if (!topology->is_sharded) {
        shards_add(shards, endpoint_text(link_endpoint(*proxy->seeds->links)).text, "queue-work");
        return 0;
    }
    shard_probe_start(&probe, *proxy->seeds->links, true, NULL, NULL);
    loop_run_until(proxy->seeds->data_settings->base, &probe.is_done);

    int status = probe.failure.problem ? redis_result_check(&probe.failure, error) : 0;
    for (size_t i = 0; i < probe.shards.count; i++)
        shards_add(shards, probe.shards.items[i].name, probe.shards.items[i].key);
    shard_probe_free(&probe);
    return status;
}

static void free_proxy(struct topology *topology)
{
    struct proxy *proxy = (struct proxy *)topology;

    for (size_t i = 1; i < proxy->slot_link_count; i++)
        link_free(proxy->slot_links[i].link);
    request_list_free(&proxy->refused);
    timer_free(proxy->refusal);
    free(proxy);
}

struct topology *proxy_new(const struct seeds *seeds, struct proxy_traits traits)
{
    static const struct topology_type type = {
        .kind = REDIS_PROXY,
        .send = send_request,
        .link_of = link_of,
        .keys_go_together = keys_go_together,
        .find_shards = find_shards,
        .free = free_proxy,
    };
    struct proxy *proxy = allocate(1, sizeof *proxy);

    proxy->topology = (struct topology){&type, traits.is_sharded, traits.cannot_block};
    proxy->is_codis = traits.is_codis;
    proxy->seeds = seeds;
    proxy->refusal = timer_new(seeds->data_settings->base, refuse, proxy);
    STAILQ_INIT(&proxy->refused);
    return &proxy->topology;
}
