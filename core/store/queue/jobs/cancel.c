#include "core/store/queue/jobs/cancel.h"

#include "core/store/fleet/fleet.h"
#include "core/store/group/members.h"
#include "core/store/queue/jobs/job_keys.h"
#include "core/store/queue/jobs/scan_queue.h"
#include "lua/scripts.h"
#include "proto/job/flow.h"
#include "proto/json/value.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    /* For more ids than this, sending us every job costs Redis less than searching each. */
    MAX_TEXTS = 8
};

struct search {
    const struct store_queue *queue;
    const struct deletion_listener *listener;
    struct cancellation *each;
    size_t count;
    size_t left;                         /* of those */
    const struct between_steps *between; /* or NULL */
    bool has_moved;                      /* a job was seen, but gone before it could be removed */
};

/* Where a job was seen. */
struct sighting {
    struct span payload;
    enum queue_key place;
    int64_t index;
};

static struct cancellation *find_sought(const struct search *search, const struct listed_job *job)
{
    struct span chain = value_unquoted(flow_parse(job->payload.flow).members[FLOW_ROOT]);

    for (struct cancellation *each = search->each; each < search->each + search->count; each++)
        if (each->result == CANCELLED_NOTHING &&
            (span_equals(job->id, each->id) || (chain.data && span_equals(chain, each->id))))
            return each;
    return NULL;
}

static void note_result(struct cancellation *sought, const redisReply *deleted)
{
    struct listed_job job = {.place = KEY_RESERVED};
    struct buffer text = {0};

    sought->result = CANCELLED_WAITING;
    if (reply_integer(reply_at(deleted, 0)) != PLACE_RESERVED)
        return;
    jobs_read(&job, reply_span(reply_at(deleted, 1)), &text);
    sought->result = job.worker.data ? CANCELLED_RUNNING : CANCELLED_ELSEWHERE;
    snprintf(sought->stop.id, sizeof sought->stop.id, "%.*s", SPAN_ARGS(job.id));
    snprintf(sought->stop.worker, sizeof sought->stop.worker, "%.*s", SPAN_ARGS(job.worker));
    buffer_free(&text);
}

static int remove_seen(struct search *search, struct cancellation *sought, struct sighting seen,
                       struct error *error)
{
    struct redis_request *request = store_script(&script_cancel, search->queue);

    cancel_add_args(request, .payload = seen.payload, .place = seen.place, .index = seen.index,
                    .id = sought->id);
    redisReply *deleted = redis_call(search->queue->store->redis, request, error);
    if (!deleted)
        return -1;

    if (reply_count(deleted) == 0) {
        search->has_moved = true;
    } else {
        note_result(sought, deleted);
        search->left--;
        jobs_report_deleted(search->listener, search->queue,
                            sought->result == CANCELLED_WAITING ? KEY_READY : KEY_RESERVED,
                            reply_span(reply_at(deleted, 1)));
    }
    int status = job_keys_clean_up(search->queue, deleted, 1, error);
    freeReplyObject(deleted);
    return status;
}

/* Workers hear of it at once, as the rest of the search may be long. */
static int tell_workers(const struct search *search, struct error *error)
{
    int64_t order = 0;
    int status = fleet_give_order(search->queue->store, FLEET_RECHECK, &order, error);

    for (struct cancellation *each = search->each; each < search->each + search->count; each++)
        if (each->result == CANCELLED_RUNNING && each->stop.order == 0)
            each->stop.order = order;
    return status;
}

static int remove_sought(void *owner, const redisReply *step, struct error *error)
{
    struct search *search = owner;
    const redisReply *found = reply_at(step, 2);
    struct buffer text = {0};
    bool was_any_running = false;
    int status = 0;

    for (size_t i = 0; status == 0 && i < reply_count(found); i += 3) {
        struct sighting seen = {reply_span(reply_at(found, i + 2)),
                                (enum queue_key)reply_integer(reply_at(found, i)),
                                reply_integer(reply_at(found, i + 1))};
        struct listed_job job = {.queue = search->queue};

        jobs_read(&job, seen.payload, &text);
        struct cancellation *sought = find_sought(search, &job);
        if (sought) {
            status = remove_seen(search, sought, seen, error);
            was_any_running |= sought->result >= CANCELLED_RUNNING;
        }
    }
    buffer_free(&text);
    if (status < 0 || (was_any_running && tell_workers(search, error) < 0))
        return -1;
    if (search->between && search->left > 0)
        search->between->call(search->between->owner);
    return search->left == 0 ? QUEUE_SCAN_STOP : 0;
}

static int search_once(struct search *search, struct error *error)
{
    struct span arguments[1 + MAX_TEXTS] = {SPAN("0")}; /* no due time, and then the texts */
    struct queue_scan queue_scan = {&script_job_search, PLACE_MOVING, arguments, 1,
                                    remove_sought,      search};
    bool are_all_in_text = search->left <= MAX_TEXTS;

    for (size_t i = 0; are_all_in_text && i < search->count; i++) {
        if (search->each[i].result == CANCELLED_NOTHING) {
            arguments[queue_scan.argument_count++] = search->each[i].id;
            are_all_in_text = !payload_may_have_made(search->each[i].id);
        }
    }
    if (!are_all_in_text)
        queue_scan.argument_count = 1;
    search->has_moved = false;
    return queue_scan_run(search->queue, &queue_scan, error);
}

static void add_to_digest(void *digest, UNUSED size_t index, struct redis_result *result)
{
    for (size_t i = 0; result->outcome == REDIS_ANSWERED && i < reply_count(result->reply); i++)
        *(uint64_t *)digest += span_hash(SPAN_HASH_START, reply_span(reply_at(result->reply, i)));
}

/* It changes with each failed attempt of a job that is still sought. */
static uint64_t digest_attempts(const struct search *search)
{
    struct redis_request **requests = allocate(search->count, sizeof(struct redis_request *));
    uint64_t digest = 0;
    size_t count = 0;

    for (size_t i = 0; i < search->count; i++) {
        if (search->each[i].result == CANCELLED_NOTHING) {
            requests[count] = redis_command("HGETALL");
            job_keys_add_attempts(requests[count++], search->queue, search->each[i].id);
        }
    }
    redis_call_all(search->queue->store->redis, requests, count, add_to_digest, &digest);
    free(requests);
    return digest;
}

/*
 * A scan misses only a job that goes back from reserved while it runs. So we give up only after
 * a second one, in which no attempt of the job has failed either.
 */
static int search_until_sure(struct search *search, struct error *error)
{
    uint64_t last_digest = 0;

    for (bool is_first = true; search->left > 0; is_first = false) {
        if (search_once(search, error) < 0)
            return -1;
        uint64_t digest = search->left > 0 ? digest_attempts(search) : 0;
        if (!is_first && !search->has_moved && digest == last_digest)
            break;
        last_digest = digest;
    }
    return 0;
}

int cancel_jobs(const struct store_queue *queue, struct cancellation *each, size_t count,
                const struct deletion_listener *listener, struct error *error)
{
    return search_until_sure(&(struct search){queue, listener, each, count, .left = count}, error);
}

int cancel_listed_job(const struct store_queue *queue, enum queue_key place,
                      struct job_cursor cursor, struct cancellation *one,
                      const struct deletion_listener *listener, const struct between_steps *between,
                      struct error *error)
{
    struct search search = {queue, listener, one, 1, .left = 1, between};
    struct buffer payload = {0};
    int status = jobs_find_near(queue, place, &cursor, one->id, &payload, error);

    if (status > 0 && score_is_parked(cursor.score))
        place = KEY_DELAYED;
    if (status > 0)
        status = remove_seen(&search, one,
                             (struct sighting){buffer_span(&payload), place, cursor.offset}, error);
    buffer_free(&payload);
    if (status < 0)
        return -1;
    return one->result >= CANCELLED_RUNNING ? tell_workers(&search, error)
                                            : search_until_sure(&search, error);
}
