#include "core/redis/sequencer.h"

#include "core/redis/topology/slot.h"

#include <stdlib.h>

/* It exists while a slot has script calls that must not be overtaken. */
struct sequence {
    struct topology *topology;
    uint16_t slot;
    size_t unfinished;
    struct request_list waiting;
    LIST_ENTRY(sequence) next;
};

static bool holds_back_others(const struct redis_request *request)
{
    return request->script && !request->may_be_overtaken;
}

static void on_finished(void *owner, struct redis_result *result);

static void send_in(struct sequence *sequence, struct redis_request *request)
{
    if (holds_back_others(request)) {
        sequence->unfinished++;
        request->sequence = sequence;
        request->sender_callback = request->callback;
        request->sender = request->owner;
        request->callback = on_finished;
        request->owner = request;
        request->needs_source = !STAILQ_EMPTY(&sequence->waiting);
    }
    sequence->topology->type->send(sequence->topology, request);
}

static void send_waiting(struct sequence *sequence)
{
    for (struct redis_request *request; (request = request_list_take(&sequence->waiting));)
        send_in(sequence, request);
    if (sequence->unfinished == 0) {
        LIST_REMOVE(sequence, next);
        free(sequence);
    }
}

static void on_finished(void *owner, struct redis_result *result)
{
    const struct redis_request *request = owner;
    struct sequence *sequence = request->sequence;
    struct request_list stranded = STAILQ_HEAD_INITIALIZER(stranded);

    /* They share a lost connection's failure, or they would wait out a second timeout. */
    if (result->outcome == REDIS_UNSENT || result->outcome == REDIS_IN_DOUBT)
        STAILQ_CONCAT(&stranded, &sequence->waiting);
    if (request->sender_callback)
        request->sender_callback(request->sender, result);
    request_list_fail(&stranded, result);
    if (--sequence->unfinished == 0)
        send_waiting(sequence);
}

void sequencer_send(struct sequencer *sequencer, struct topology *topology,
                    struct redis_request *request)
{
    uint16_t slot = topology->is_sharded ? slot_of(redis_request_route(request)) : 0;
    struct sequence *sequence;

    LIST_FOREACH (sequence, &sequencer->sequences, next) {
        if (sequence->slot == slot) {
            STAILQ_INSERT_TAIL(&sequence->waiting, request, next);
            return;
        }
    }
    if (!holds_back_others(request)) {
        topology->type->send(topology, request);
        return;
    }
    sequence = allocate(1, sizeof *sequence);
    *sequence = (struct sequence){.topology = topology, .slot = slot};
    STAILQ_INIT(&sequence->waiting);
    LIST_INSERT_HEAD(&sequencer->sequences, sequence, next);
    send_in(sequence, request);
}

void sequencer_free(struct sequencer *sequencer)
{
    for (struct sequence *sequence = LIST_FIRST(&sequencer->sequences), *next; sequence;
         sequence = next) {
        next = LIST_NEXT(sequence, next);
        request_list_free(&sequence->waiting);
        free(sequence);
    }
    LIST_INIT(&sequencer->sequences);
}
