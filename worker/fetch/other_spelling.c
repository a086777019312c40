#include "worker/fetch/other_spelling.h"

#include "core/store/queue/spelling.h"
#include "proto/keys.h"

#include <stdlib.h>

enum {
    ROUND_MS = 1000, /* a delayed push, for one, leaves no token to wake us */
    SERVED_MS = 3 * ROUND_MS,
};

struct other_spelling {
    struct store_queue **queues;
    char **notify_keys; /* of the other spellings; ends in NULL */
    size_t count;
    struct redis_waiter *waiter;
    struct timer *next_round;
    size_t unanswered;
    bool has_more;
};

static void wait_for_pushes(struct other_spelling *other)
{
    timer_start(other->next_round, other->has_more ? 0 : ROUND_MS);
    redis_waiter_arm(other->waiter, (const char *const *)other->notify_keys, other->count);
}

/* A failure is left to the pool, which meets the same and reports it. */
static void on_moved(void *owner, struct redis_result *result)
{
    struct other_spelling *other = owner;

    other->has_more |= result->outcome == REDIS_ANSWERED && reply_integer(result->reply) != 0;
    if (--other->unanswered == 0)
        wait_for_pushes(other);
}

static void go_round(void *owner)
{
    struct other_spelling *other = owner;

    other->has_more = other->unanswered > 0;
    if (other->has_more)
        return;
    other->unanswered = other->count;
    for (size_t i = 0; i < other->count; i++)
        redis_send(other->queues[i]->store->redis,
                   spelling_merge_request(other->queues[i], SERVED_MS), on_moved, other);
}

static void on_woken(void *owner, struct span key)
{
    if (key.data)
        go_round(owner);
}

struct other_spelling *other_spelling_start(struct event_base *base, struct store *store,
                                            const char *queues)
{
    struct other_spelling *other = allocate(1, sizeof *other);
    struct error ignored;
    size_t count;
    char **names = queue_names_split(queues, &count);

    other->queues = allocate(count, sizeof(struct store_queue *));
    other->notify_keys = allocate(count + 1, sizeof(char *));
    for (size_t i = 0; i < count; i++) {
        struct store_queue *queue = store_queue_new(store, names[i]);
        if (!queue->has_two_spellings) {
            store_queue_free(queue);
            continue;
        }
        other->notify_keys[other->count] = spelling_other_notify_key(queue);
        other->queues[other->count++] = queue;
    }
    texts_free(names);
    if (other->count == 0) {
        other_spelling_free(other);
        return NULL;
    }

    for (size_t i = 0; i < other->count; i++)
        if (spelling_merge_all(other->queues[i], SERVED_MS, &ignored) < 0)
            break;
    other->waiter = redis_waiter_new(store->redis, on_woken, other);
    other->next_round = timer_new(base, go_round, other);
    wait_for_pushes(other);
    return other;
}

void other_spelling_free(struct other_spelling *other)
{
    if (!other)
        return;
    redis_waiter_free(other->waiter);
    timer_free(other->next_round);
    for (size_t i = 0; i < other->count; i++)
        store_queue_free(other->queues[i]);
    free(other->queues);
    texts_free(other->notify_keys);
    free(other);
}
