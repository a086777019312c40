#include "core/redis/topology/discovery.h"

#include "core/redis/topology/first_responder.h"
#include "core/redis/topology/shard_probe.h"

#include <stdlib.h>

enum discovery_state {
    IDLE,
    ASKING,
    PROBING_AFTER_HANG_UP,
    ASKING_AGAIN, /* it runs scripts, so a second hang-up shows a proxy */
};

struct discovery {
    const struct seeds *seeds;
    discovery_callback *callback;
    void *owner;
    struct first_responder *first_responder;
    struct shard_probe probe;

    enum discovery_state state;
    struct redis_link *link; /* the seed that answered */
    bool says_cluster;
    bool is_codis;
};

static void succeed(struct discovery *discovery, struct topology *topology)
{
    discovery->state = IDLE;
    discovery->callback(discovery->owner, topology, NULL);
}

static void give_up(void *owner, const struct redis_result *failure)
{
    struct discovery *discovery = owner;

    discovery->state = IDLE;
    discovery->callback(discovery->owner, NULL, failure);
}

static void give_up_with(struct discovery *discovery, const struct redis_result *failure,
                         const char *advice)
{
    struct redis_result advised = *failure;
    char *problem = text_format("%s (%s)", failure->problem, advice);

    advised.problem = problem;
    give_up(discovery, &advised);
    free(problem);
}

static void reject(struct discovery *discovery, const char *problem)
{
    give_up(discovery, &(struct redis_result){
                           .outcome = REDIS_UNSENT, .problem = problem, .is_lasting = true});
}

/* To use whichever of several unrelated servers answers would split the queues among them. */
static bool check_one_host(struct discovery *discovery)
{
    if (discovery->seeds->count == 1)
        return true;
    reject(discovery, "the Redis URL names several hosts, but they are not a cluster: name one, or "
                      "for sentinels use redis+sentinel://");
    return false;
}

static void finish_as_single(struct discovery *discovery)
{
    if (check_one_host(discovery))
        succeed(discovery, single_new(discovery->link));
}

/* A shard that is down cannot be the one that answered. */
static void finish_as_proxy(struct discovery *discovery)
{
    const struct shard_probe *probe = &discovery->probe;
    const struct proxy_traits traits = {
        .is_sharded = probe->shards.count + (probe->failure.problem != NULL) > 1,
        .cannot_block = discovery->state != ASKING,
        .is_codis = discovery->is_codis,
    };

    /* Codis keeps tags together, but a slot may have moved between two samples. */
    if (probe->ignores_tags && !discovery->is_codis)
        reject(discovery, "the proxy ignores hash tags, so it would spread a queue over its "
                          "shards: give its pool the setting hash_tag: \"{}\"");
    else if (check_one_host(discovery))
        succeed(discovery, proxy_new(discovery->seeds, traits));
}

static const char *why_it_may_hang_up(const struct link_settings *settings)
{
    if (settings->tls)
        return "it may want a client certificate, or not speak TLS";
    if (settings->database || settings->login->username)
        return "it may expect rediss://, or be a proxy, which has no databases or user names";
    return "if it expects TLS, use rediss://";
}

static void on_probed(void *owner)
{
    struct discovery *discovery = owner;
    struct redis_result *failure = &discovery->probe.failure;

    if (discovery->probe.shards.count > 0 && discovery->state != ASKING) {
        discovery->state = ASKING_AGAIN;
        first_responder_start(discovery->first_responder);
    } else if (discovery->probe.shards.count > 0) {
        finish_as_proxy(discovery);
    } else if (failure->is_hang_up) {
        give_up_with(discovery, failure, why_it_may_hang_up(discovery->seeds->data_settings));
    } else if (redis_refused_with(failure, "ERR ") || redis_refused_with(failure, "MOVED ")) {
        char *problem =
            text_format("no shard behind the proxy at %s runs scripts now: %s",
                        endpoint_text(link_endpoint(discovery->link)).text, failure->problem);
        give_up(discovery, &(struct redis_result){.outcome = REDIS_UNSENT, .problem = problem});
        free(problem);
    } else {
        give_up(discovery, failure);
    }
}

static void on_hang_up(struct discovery *discovery)
{
    if (discovery->state == ASKING_AGAIN) {
        finish_as_proxy(discovery);
        return;
    }
    discovery->state = PROBING_AFTER_HANG_UP;
    shard_probe_start(&discovery->probe, discovery->link, false, on_probed, discovery);
}

/* Proxies word it as they like, but give no code that Redis has for something else. */
static bool is_unknown_command(const struct redis_result *result)
{
    static const char *const codes[] = {"NOAUTH", "NOPERM", "DENIED", "READONLY "};

    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (redis_refused_with(result, codes[i]))
            return false;
    return result->reply && redis_result_is_lasting(result);
}

static void on_slots(void *owner, struct redis_result *result)
{
    struct discovery *discovery = owner;

    /* That is how Codis begins its refusal of a command. */
    discovery->is_codis = redis_refused_with(result, "ERR handle request, ");
    if (result->outcome == REDIS_ANSWERED)
        succeed(discovery, cluster_new(discovery->seeds, discovery->link, result->reply));
    else if (!discovery->says_cluster && result->outcome == REDIS_IN_DOUBT && result->is_hang_up)
        on_hang_up(discovery);
    else if (discovery->says_cluster || !is_unknown_command(result))
        give_up(discovery, result);
    else if (strstr(result->problem, "cluster support disabled"))
        finish_as_single(discovery);
    else
        shard_probe_start(&discovery->probe, discovery->link, false, on_probed, discovery);
}

static struct span mode_in(const redisReply *hello)
{
    for (size_t i = 0; i < reply_count(hello); i += 2)
        if (span_equals(reply_span(reply_at(hello, i)), SPAN("mode")))
            return reply_span(reply_at(hello, i + 1));
    return NO_SPAN;
}

static struct redis_request *hello_request(UNUSED void *owner)
{
    struct redis_request *request = redis_command("HELLO");
    redis_add_integer(request, 2);
    return request;
}

static bool accept_hello(void *owner, struct redis_link *link, struct redis_result *result)
{
    struct discovery *discovery = owner;
    struct span mode = mode_in(result->reply);

    if (redis_refused_with(result, "NOAUTH"))
        result->problem = "NOAUTH it needs a password: use redis://:PASSWORD@HOST";
    discovery->link = link;
    discovery->says_cluster = span_equals(mode, SPAN("cluster"));
    if (span_equals(mode, SPAN("standalone"))) {
        finish_as_single(discovery);
    } else if (span_equals(mode, SPAN("sentinel"))) {
        reject(discovery, "the Redis URL names a sentinel: use redis+sentinel://HOST:PORT/SERVICE");
    } else if (result->outcome == REDIS_ANSWERED || is_unknown_command(result)) {
        struct redis_request *request = cluster_map_request();
        request->callback = on_slots;
        request->owner = discovery;
        link_send(link, request);
    } else if (result->is_hang_up && discovery->seeds->count == 1) {
        on_hang_up(discovery);
    } else {
        return false;
    }
    return true;
}

struct discovery *discovery_new(const struct seeds *seeds, discovery_callback *callback,
                                void *owner)
{
    static const struct first_responder_type question = {hello_request, accept_hello, give_up};
    struct discovery *discovery = allocate(1, sizeof *discovery);

    *discovery = (struct discovery){.seeds = seeds, .callback = callback, .owner = owner};
    discovery->first_responder =
        first_responder_new(seeds->data_settings->base, &question, discovery);
    for (size_t i = 0; i < seeds->count; i++)
        first_responder_add(discovery->first_responder, seeds->links[i]);
    return discovery;
}

void discovery_free(struct discovery *discovery)
{
    if (!discovery)
        return;
    first_responder_free(discovery->first_responder);
    shard_probe_free(&discovery->probe);
    free(discovery);
}

void discovery_start(struct discovery *discovery)
{
    if (discovery->state != IDLE)
        return;
    discovery->state = ASKING;
    first_responder_start(discovery->first_responder);
}
