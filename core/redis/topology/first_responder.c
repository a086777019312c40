#include "core/redis/topology/first_responder.h"

#include <stdlib.h>

enum {
    HEAD_START_MS = 200
};

struct server {
    struct first_responder *first_responder;
    struct redis_link *link;
    size_t index;
    bool is_asked;
};

struct first_responder {
    const struct first_responder_type *type;
    void *owner;
    struct server **servers;
    size_t count;
    size_t preferred;
    bool skips_preferred;

    bool is_running;
    size_t next;    /* to ask */
    size_t untried; /* in this round */
    size_t asked;   /* with no answer yet, in any round */
    struct timer *next_server;
    struct redis_result failure;
    char *problem;
};

static void ask_next(void *owner);

static void stop(struct first_responder *first_responder)
{
    first_responder->is_running = false;
    timer_stop(first_responder->next_server);
}

/* Keeps a server's refusal in preference to another server's being unreachable. */
static void note_failure(struct first_responder *first_responder, const struct redis_result *result)
{
    if (first_responder->problem && redis_result_is_lasting(&first_responder->failure))
        return;
    free(first_responder->problem);
    first_responder->failure = *result;
    first_responder->failure.reply = NULL;
    first_responder->failure.problem = first_responder->problem = text_copy(result->problem);
}

static void on_answer(void *owner, struct redis_result *result)
{
    struct server *server = owner;
    struct first_responder *first_responder = server->first_responder;

    server->is_asked = false;
    first_responder->asked--;
    if (!first_responder->is_running)
        return;

    /* Stopped first, so that what `accept` sets off can start it again. */
    size_t was_preferred = first_responder->preferred;
    stop(first_responder);
    first_responder->preferred = server->index;
    if (first_responder->type->accept(first_responder->owner, server->link, result))
        return;
    first_responder->preferred = was_preferred;
    first_responder->is_running = true;
    note_failure(first_responder, result);
    ask_next(first_responder);
}

static void ask_next(void *owner)
{
    struct first_responder *first_responder = owner;

    while (first_responder->untried > 0) {
        struct server *server =
            first_responder->servers[first_responder->next++ % first_responder->count];
        first_responder->untried--;
        if (server->is_asked)
            continue;

        struct redis_request *request = first_responder->type->question(first_responder->owner);
        request->callback = on_answer;
        request->owner = server;
        server->is_asked = true;
        first_responder->asked++;
        link_send(server->link, request);
        if (first_responder->untried > 0)
            timer_start(first_responder->next_server, HEAD_START_MS);
        return;
    }
    if (first_responder->asked > 0)
        return;

    struct redis_result failure = first_responder->failure;
    char *problem = first_responder->problem;
    first_responder->problem = NULL;
    stop(first_responder);
    first_responder->type->give_up(first_responder->owner, &failure);
    free(problem);
}

struct first_responder *first_responder_new(struct event_base *base,
                                            const struct first_responder_type *type, void *owner)
{
    struct first_responder *first_responder = allocate(1, sizeof *first_responder);

    first_responder->type = type;
    first_responder->owner = owner;
    first_responder->next_server = timer_new(base, ask_next, first_responder);
    return first_responder;
}

void first_responder_free(struct first_responder *first_responder)
{
    if (!first_responder)
        return;
    for (size_t i = 0; i < first_responder->count; i++)
        free(first_responder->servers[i]);
    free(first_responder->servers);
    free(first_responder->problem);
    timer_free(first_responder->next_server);
    free(first_responder);
}

void first_responder_add(struct first_responder *first_responder, struct redis_link *link)
{
    struct server *server = allocate(1, sizeof *server);

    *server = (struct server){first_responder, link, first_responder->count, false};
    first_responder->servers =
        reallocate(first_responder->servers, first_responder->count + 1, sizeof(struct server *));
    first_responder->servers[first_responder->count++] = server;
}

void first_responder_start(struct first_responder *first_responder)
{
    if (first_responder->is_running)
        return;
    free(first_responder->problem);
    first_responder->problem = NULL;
    first_responder->is_running = true;
    first_responder->next = first_responder->preferred + first_responder->skips_preferred;
    first_responder->skips_preferred = false;
    first_responder->untried = first_responder->count;
    ask_next(first_responder);
}

bool first_responder_is_running(const struct first_responder *first_responder)
{
    return first_responder->is_running;
}

void first_responder_rotate(struct first_responder *first_responder)
{
    first_responder->skips_preferred = true;
}
