#include "worker/fetch/declarer.h"

#include "core/daemon/log.h"
#include "core/daemon/outage.h"
#include "core/loop/loop.h"

#include <stdlib.h>

struct declarer {
    const struct store_queue *queue;
    struct declaration declaration;
    void (*on_ready)(void *owner);
    void *owner;
    struct timer *timer;
    struct outage outage;
    enum declare_result last_result;
    bool is_ready;
    bool is_in_flight;
    bool is_closed;
};

static void log_result(const struct declarer *declarer, enum declare_result result)
{
    const char *name = declarer->queue->name;

    if (result == DECLARATION_APPLIED)
        log_info("queue %s: %s", name,
                 declarer_is_required(declarer) ? "its declared settings are in force"
                                                : "the settings that were declared are lifted");
    else if (result == DECLARATION_DEFERRED && declarer->last_result != result)
        log_warning("queue %s: another file's settings stay in force until its workers have gone",
                    name);
}

static void on_reply(void *owner, struct redis_result *result)
{
    struct declarer *declarer = owner;

    declarer->is_in_flight = false;
    if (declarer->is_closed)
        return;
    /* The worker's other calls report an outage, but only this one would report its refusal. */
    if (result->outcome != REDIS_ANSWERED) {
        if (result->outcome == REDIS_REFUSED)
            outage_note(&declarer->outage, result);
        timer_start(declarer->timer, OUTAGE_RETRY_MS);
        return;
    }

    enum declare_result outcome = (enum declare_result)reply_integer(result->reply);
    log_result(declarer, outcome);
    declarer->last_result = outcome;
    declarer->declaration.is_edited = false;
    if (declarer_is_required(declarer) || outcome == DECLARATION_DEFERRED)
        timer_start(declarer->timer, DECLARATION_INTERVAL_MS);
    if (!declarer->is_ready) {
        declarer->is_ready = true;
        declarer->on_ready(declarer->owner);
    }
}

static void send_declaration(void *owner)
{
    struct declarer *declarer = owner;

    declarer->is_in_flight = true;
    redis_send(declarer->queue->store->redis,
               declare_request(declarer->queue, &declarer->declaration), on_reply, declarer);
}

struct declarer *declarer_new(struct event_base *base, const struct store_queue *queue,
                              struct declaration declaration, void (*on_ready)(void *owner),
                              void *owner)
{
    if (!declaration.text)
        return NULL;

    struct declarer *declarer = allocate(1, sizeof *declarer);
    *declarer = (struct declarer){
        .queue = queue,
        .declaration = declaration,
        .on_ready = on_ready,
        .owner = owner,
        .timer = timer_new(base, send_declaration, declarer),
    };
    timer_start_soon(declarer->timer);
    return declarer;
}

void declarer_free(struct declarer *declarer)
{
    if (declarer)
        timer_free(declarer->timer);
    free(declarer);
}

void declarer_close(struct declarer *declarer)
{
    if (!declarer)
        return;
    declarer->is_closed = true;
    timer_stop(declarer->timer);
}

bool declarer_is_required(const struct declarer *declarer)
{
    return declarer && strcmp(declarer->declaration.text, EMPTY_DECLARATION) != 0;
}

bool declarer_is_ready(const struct declarer *declarer)
{
    return !declarer || declarer->is_ready;
}

void declarer_restore(struct declarer *declarer)
{
    if (!declarer || declarer->is_closed)
        return;
    declarer->is_ready = false;
    if (!declarer->is_in_flight)
        timer_start_soon(declarer->timer);
}
