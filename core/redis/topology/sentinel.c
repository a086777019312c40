/*
 * A primary that sentinels name. They are asked before every new connection, and regularly after
 * that, because a replaced primary may fall silent or go on taking writes without telling us.
 * While none answers, the primary that they last named is used if it still has that role.
 */
#include "core/redis/topology/first_responder.h"
#include "core/redis/topology/topology.h"

#include <stdlib.h>

enum {
    POLL_MS = 1000,
    /* After this, the last known primary is tried. It is part of a lease's CONNECT_MS. */
    SENTINEL_TIMEOUT_MS = 700,
};

struct sentinel {
    struct topology topology;
    const struct seeds *seeds;
    const char *service;
    struct first_responder *first_responder;
    struct timer *poll;
    struct redis_link *primary;  /* NULL until one has been named */
    struct request_list waiting; /* for a sentinel's answer */
    struct timer *fallback;
};

static void send_waiting(void *owner)
{
    struct sentinel *sentinel = owner;

    timer_stop(sentinel->fallback);
    for (struct redis_request *request; (request = request_list_take(&sentinel->waiting));)
        link_send(sentinel->primary, request);
}

static void ask_sentinels(void *owner)
{
    struct sentinel *sentinel = owner;

    timer_start(sentinel->poll, POLL_MS);
    first_responder_start(sentinel->first_responder);
}

static struct redis_request *ask_for_primary(void *owner)
{
    struct redis_request *request = redis_command("SENTINEL");

    redis_add(request, SPAN("get-master-addr-by-name"));

    redis_add(request, span_of(((struct sentinel *)owner)->service));
    return request;
}

/* A sentinel that is cut off from the others goes on naming the old primary. */
static bool on_primary_failed(void *owner, struct redis_link *link,
                              UNUSED struct redis_request *request,
                              UNUSED struct redis_result *result)
{
    if (!link_is_active(link))
        first_responder_rotate(((struct sentinel *)owner)->first_responder);
    return false;
}

static void set_primary(struct sentinel *sentinel, const struct endpoint *endpoint)
{
    if (sentinel->primary) {
        /* Requests that fail because of this move are no reason to ask another sentinel. */
        link_intercept(sentinel->primary, NULL, NULL);
        link_move(sentinel->primary, endpoint);
    } else {
        sentinel->primary = link_new(sentinel->seeds->data_settings, endpoint);
    }
    link_intercept(sentinel->primary, on_primary_failed, sentinel);
    timer_start_soon(sentinel->seeds->on_move);
}

static bool accept_primary(void *owner, UNUSED struct redis_link *link, struct redis_result *result)
{
    struct sentinel *sentinel = owner;
    struct endpoint endpoint;
    int64_t port;

    if (result->outcome != REDIS_ANSWERED)
        return false;
    if (!span_to_count(reply_span(reply_at(result->reply, 1)), &port) ||
        !endpoint_make(reply_span(reply_at(result->reply, 0)), port, &endpoint)) {
        result->outcome = REDIS_UNSENT;
        result->problem = "the sentinels know no such service: `SENTINEL masters` lists theirs";
        result->is_lasting = true;
        return false;
    }

    set_primary(sentinel, &endpoint);
    send_waiting(sentinel);
    return true;
}

static void give_up(void *owner, const struct redis_result *failure)
{
    struct sentinel *sentinel = owner;
    struct redis_result result = *failure;
    char *problem = NULL;

    if (sentinel->primary && !redis_result_is_lasting(failure)) {
        send_waiting(sentinel);
        return;
    }
    if (failure->outcome == REDIS_REFUSED) {
        problem = text_format("the sentinel refused (its password goes in the URL as "
                              "?sentinel-password=...): %s",
                              failure->problem);
        result = (struct redis_result){.outcome = REDIS_UNSENT,
                                       .problem = problem,
                                       .is_lasting = redis_result_is_lasting(failure)};
    }
    request_list_fail(&sentinel->waiting, &result);
    free(problem);
}

static struct redis_link *link_of(struct topology *topology, UNUSED struct span key)
{
    return ((struct sentinel *)topology)->primary;
}

static void send_request(struct topology *topology, struct redis_request *request)
{
    struct sentinel *sentinel = (struct sentinel *)topology;

    if (sentinel->primary && link_is_active(sentinel->primary)) {
        link_send(sentinel->primary, request);
        return;
    }
    STAILQ_INSERT_TAIL(&sentinel->waiting, request, next);
    if (sentinel->primary && !timer_is_running(sentinel->fallback))
        timer_start(sentinel->fallback, SENTINEL_TIMEOUT_MS);
    ask_sentinels(sentinel);
}

static void suspect(struct topology *topology, UNUSED struct span key,
                    UNUSED const struct redis_result *failure)
{
    ask_sentinels(topology);
}

static void free_sentinel(struct topology *topology)
{
    struct sentinel *sentinel = (struct sentinel *)topology;

    link_free(sentinel->primary);
    request_list_free(&sentinel->waiting);
    first_responder_free(sentinel->first_responder);
    timer_free(sentinel->poll);
    timer_free(sentinel->fallback);
    free(sentinel);
}

struct topology *sentinel_new(const struct seeds *seeds, const char *service)
{
    static const struct first_responder_type question = {ask_for_primary, accept_primary, give_up};
    static const struct topology_type type = {
        .kind = REDIS_SENTINEL,
        .send = send_request,
        .link_of = link_of,
        .suspect = suspect,
        .free = free_sentinel,
    };
    struct event_base *base = seeds->data_settings->base;
    struct sentinel *sentinel = allocate(1, sizeof *sentinel);

    *sentinel = (struct sentinel){
        .topology.type = &type,
        .seeds = seeds,
        .service = service,
        .first_responder = first_responder_new(base, &question, sentinel),
        .poll = timer_new(base, ask_sentinels, sentinel),
        .fallback = timer_new(base, send_waiting, sentinel),
    };
    STAILQ_INIT(&sentinel->waiting);
    for (size_t i = 0; i < seeds->count; i++)
        first_responder_add(sentinel->first_responder, seeds->links[i]);
    return &sentinel->topology;
}
