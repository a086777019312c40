#include "worker/fetch/other_spelling.h"

#include "core/store/queue/spelling.h"

#include <stdlib.h>

enum {
    ROUND_MS = 1000, /* a delayed push, for one, leaves no token to wake us */
    SERVED_MS = 3 * ROUND_MS,
};

struct gatherer {
    struct store_queue **queues;
    char **notify_keys; /* of the other spellings; ends in NULL */
    size_t count;
    struct redis_waiter *waiter;
    struct timer *next_round;
    size_t unanswered;
    bool has_more;
};

static void wait_for_pushes(struct gatherer *gatherer)
{
    timer_start(gatherer->next_round, gatherer->has_more ? 0 : ROUND_MS);
    redis_waiter_arm(gatherer->waiter, (const char *const *)gatherer->notify_keys, gatherer->count);
}

/* A failure is left to the pool, which meets the same and reports it. */
static void on_gathered(void *owner, struct redis_result *result)
{
    struct gatherer *gatherer = owner;

    gatherer->has_more |= result->outcome == REDIS_ANSWERED && spelling_has_more(result->reply);
    if (--gatherer->unanswered == 0)
        wait_for_pushes(gatherer);
}

static void go_round(void *owner)
{
    struct gatherer *gatherer = owner;

    gatherer->has_more = gatherer->unanswered > 0;
    if (gatherer->has_more)
        return;
    gatherer->unanswered = gatherer->count;
    for (size_t i = 0; i < gatherer->count; i++)
        redis_send(gatherer->queues[i]->store->redis,
                   spelling_gathering(gatherer->queues[i], SERVED_MS), on_gathered, gatherer);
}

static void on_woken(void *owner, struct span key)
{
    if (key.data)
        go_round(owner);
}

struct gatherer *gatherer_start(struct event_base *base, struct store *store, const char *queues)
{
    struct gatherer *gatherer = allocate(1, sizeof *gatherer);
    struct error ignored;
    size_t count;
    char **names = queue_names_split(queues, &count);

    gatherer->queues = allocate(count, sizeof(struct store_queue *));
    gatherer->notify_keys = allocate(count + 1, sizeof(char *));
    for (size_t i = 0; i < count; i++) {
        struct store_queue *queue = store_queue_new(store, names[i]);
        if (!queue->has_two_spellings) {
            store_queue_free(queue);
            continue;
        }
        gatherer->notify_keys[gatherer->count] = spelling_other_notify_key(queue);
        gatherer->queues[gatherer->count++] = queue;
    }
    texts_free(names);
    if (gatherer->count == 0) {
        gatherer_free(gatherer);
        return NULL;
    }

    for (size_t i = 0; i < gatherer->count; i++)
        if (spelling_gather_all(gatherer->queues[i], SERVED_MS, &ignored) < 0)
            break;
    gatherer->waiter = redis_waiter_new(store->redis, on_woken, gatherer);
    gatherer->next_round = timer_new(base, go_round, gatherer);
    wait_for_pushes(gatherer);
    return gatherer;
}

void gatherer_free(struct gatherer *gatherer)
{
    if (!gatherer)
        return;
    redis_waiter_free(gatherer->waiter);
    timer_free(gatherer->next_round);
    for (size_t i = 0; i < gatherer->count; i++)
        store_queue_free(gatherer->queues[i]);
    free(gatherer->queues);
    texts_free(gatherer->notify_keys);
    free(gatherer);
}
