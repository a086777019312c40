/*
 * Puts one question to several servers in turn until an answer is accepted. A silent server holds
 * up the others only briefly, and the one whose answer was accepted is asked first the next time.
 */
#pragma once

#include "core/redis/connection/link.h"

struct first_responder;

struct first_responder_type {
    struct redis_request *(*question)(void *owner);

    /* Sees failures too. To turn down a reply, it says why in `result`. */
    bool (*accept)(void *owner, struct redis_link *link, struct redis_result *result);

    /* Gets the most informative of the failures. */
    void (*give_up)(void *owner, const struct redis_result *failure);
};

struct first_responder *first_responder_new(struct event_base *base,
                                            const struct first_responder_type *type, void *owner);

/* Only with the links, whose requests would call back into it. */
void first_responder_free(struct first_responder *first_responder);

/* The link stays the caller's. */
void first_responder_add(struct first_responder *first_responder, struct redis_link *link);

/* Does nothing while it runs. Calls back later, never inside this call. */
void first_responder_start(struct first_responder *first_responder);

bool first_responder_is_running(const struct first_responder *first_responder);

/* The last accepted answer proved wrong: next time, another server is asked first. */
void first_responder_rotate(struct first_responder *first_responder);
