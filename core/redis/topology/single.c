/* One server, or one name that always leads to the primary. */
#include "core/redis/topology/topology.h"

#include <stdlib.h>

struct single {
    struct topology topology;
    struct redis_link *link;
};

static struct redis_link *link_of(struct topology *topology, UNUSED struct span key)
{
    return ((struct single *)topology)->link;
}

static void send_request(struct topology *topology, struct redis_request *request)
{
    link_send(link_of(topology, NO_SPAN), request);
}

/* An idle worker only reads on its main connection, so it would never be told there. */
static void suspect(struct topology *topology, struct span key, const struct redis_result *failure)
{
    if (redis_result_is_demotion(failure))
        link_drop(link_of(topology, key), "it has become a replica");
}

static void free_single(struct topology *topology)
{
    free(topology);
}

struct topology *single_new(struct redis_link *link)
{
    static const struct topology_type type = {
        .kind = REDIS_SINGLE,
        .send = send_request,
        .link_of = link_of,
        .suspect = suspect,
        .free = free_single,
    };
    struct single *single = allocate(1, sizeof *single);

    *single = (struct single){{.type = &type}, link};
    return &single->topology;
}
