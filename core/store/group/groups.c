#include "core/store/group/groups.h"

#include "base/clock.h"
#include "core/store/queue/jobs/job_keys.h"
#include "core/store/queue/jobs/scan_queue.h"
#include "lua/scripts.h"

enum {
    BRIEF_STEPS = 20
};

struct redis_request *groups_update_request(const struct store_queue *queue, bool begins_audit)
{
    struct redis_request *request = store_script(&script_group_update, queue);

    group_update_add_args(request, .begins_audit = begins_audit);
    return request;
}

/* Sorting stops after the jobs that were there at first, or a producer could keep it going. */
int groups_update(const struct store_queue *queue, enum group_update update, struct error *error)
{
    int64_t left_to_sort = INT64_MAX;

    for (int64_t step = 0; update != UPDATE_BRIEFLY || step < BRIEF_STEPS; step++) {
        redisReply *reply = redis_call(
            queue->store->redis,
            groups_update_request(queue, update == UPDATE_AND_AUDIT && step == 0), error);
        if (!reply)
            return -1;
        bool is_busy = reply_integer(reply_at(reply, 0));
        int64_t sorted = reply_integer(reply_at(reply, 1));

        if (sorted > 0)
            left_to_sort = smaller(left_to_sort - sorted, reply_integer(reply_at(reply, 2)));
        freeReplyObject(reply);
        if (!is_busy && (sorted == 0 || left_to_sort <= 0))
            break;
    }
    return 0;
}

static struct listed_group read_row(const struct store_queue *queue, const redisReply *row,
                                    int64_t now_ms)
{
    return (struct listed_group){
        .queue = queue,
        .name = reply_span(reply_at(row, 0)),
        .waiting = reply_integer(reply_at(row, 1)),
        .running = reply_integer(reply_at(row, 2)),
        .retrying = reply_integer(reply_at(row, 3)),
        .oldest_wait_ms = jobs_wait_of(reply_span(reply_at(row, 4)), now_ms),
        .paused_ms = reply_integer(reply_at(row, 5)),
        .limits.concurrency = reply_integer(reply_at(row, 6)),
        .limits.rate = reply_integer(reply_at(row, 7)),
        .limits.period_ms = reply_integer(reply_at(row, 8)),
        .is_ordered = reply_integer(reply_at(row, 9)),
        .has_own_limits = reply_integer(reply_at(row, 10)),
    };
}

int groups_walk(const struct store_queue *queue, struct groups_walk *walk, struct error *error)
{
    for (int64_t left = walk->count; left > 0;) {
        struct redis_request *request = store_script(&script_group_list, queue);

        group_list_add_args(request, .offset = walk->offset, .count = left);
        if (walk->name)
            redis_add(request, span_of(walk->name));
        redisReply *reply = redis_call(queue->store->redis, request, error);
        if (!reply)
            return -1;

        const redisReply *rows = reply_at(reply, 3);
        for (size_t i = 0; i < reply_count(rows); i++, left--) {
            struct listed_group group =
                read_row(queue, reply_at(rows, i), reply_integer(reply_at(reply, 0)));
            walk->visit(walk->owner, &group);
        }
        int64_t last_offset = walk->offset;
        walk->total = reply_integer(reply_at(reply, 1));
        walk->offset = reply_integer(reply_at(reply, 2));
        freeReplyObject(reply);

        if (walk->name || walk->offset >= walk->total || walk->offset == last_offset)
            break;
    }
    return 0;
}

/* Fails, saying how to get them, unless the queue has groups. */
static int groups_require(const struct store_queue *queue, struct error *error)
{
    struct redis_request *request = redis_command("HEXISTS");
    int64_t has_groups;

    redis_add_key(request, queue->keys[KEY_CONTROL]);
    redis_add(request, SPAN("by"));
    if (store_call_for_integer(queue->store, request, &has_groups, error) < 0)
        return -1;
    return has_groups ? 0
                      : fail(error, EX_CHECK_FAILED,
                             "queue %s has no groups: see `queue-ctl limit --by`", queue->name);
}

int group_set_paused(const struct store_queue *queue, const char *name, int64_t pause_ms,
                     struct error *error)
{
    if (groups_require(queue, error) < 0)
        return -1;

    struct redis_request *request = store_script(&script_group_pause, queue);
    group_pause_add_args(request, .name = span_of(name), .pause_ms = pause_ms);
    return store_call_for_integer(queue->store, request, &(int64_t){0}, error);
}

struct clearing {
    const struct store_queue *queue;
    const struct deletion_listener *listener;
    int64_t deleted;
};

static int follow_up_clearing(void *owner, const redisReply *step, struct error *error)
{
    struct clearing *clearing = owner;
    const redisReply *php_objects = reply_at(step, 4);

    clearing->deleted += reply_integer(reply_at(step, 2));
    for (size_t i = 0; i < reply_count(php_objects); i += 2)
        jobs_report_deleted(clearing->listener, clearing->queue,
                            (enum queue_key)reply_integer(reply_at(php_objects, i)),
                            reply_span(reply_at(php_objects, i + 1)));
    return job_keys_clean_up(clearing->queue, reply_at(step, 3), 0, error);
}

int group_clear(const struct store_queue *queue, const char *name, int64_t *deleted,
                const struct deletion_listener *listener, struct error *error)
{
    struct clearing clearing = {.queue = queue, .listener = listener};
    struct span argument = span_of(name);
    struct queue_scan scan = {&script_group_clear, FIRST_PLACE, &argument, 1,
                              follow_up_clearing,  &clearing};

    if (groups_require(queue, error) < 0 || groups_update(queue, UPDATE_WHOLLY, error) < 0)
        return -1;
    int status = queue_scan_run(queue, &scan, error);
    *deleted += clearing.deleted;
    return status < 0 ? -1 : groups_update(queue, UPDATE_AND_AUDIT, error);
}
