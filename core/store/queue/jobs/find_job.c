#include "core/store/queue/jobs/find_job.h"

#include "core/store/group/members.h"
#include "lua/scripts.h"
#include "proto/job/flow.h"
#include "proto/job/lease.h"
#include "proto/json/value.h"

#include <stdio.h>

static bool is_sought(const struct job_finder *finder, const struct listed_job *job)
{
    struct span id = span_of(finder->id);
    struct span chain = value_unquoted(flow_parse(job->payload.flow).members[FLOW_ROOT]);

    return span_equals(job->id, id) || (chain.data && span_equals(chain, id));
}

/*
 * A ready job that waits for its group's turn is in the delayed set too. If the job has moved on
 * since it was seen, its time stays unknown.
 */
static int read_until(struct listed_job *job, struct span bytes, struct error *error)
{
    struct redis_request *request = redis_command("ZSCORE");

    redis_add_key(request, job->queue->keys[job->place]);
    redis_add(request, bytes);
    redisReply *score = redis_call(job->queue->store->redis, request, error);
    if (!score)
        return -1;

    double seconds;
    if (span_to_real(reply_span(score), &seconds) && score_is_parked(seconds))
        job->place = KEY_READY;
    job->until_ms = store_score_ms(score);
    freeReplyObject(score);
    return 0;
}

/* A bulky job's score lies far beyond the end of its lease: see lua/lib/lease/renewals.lua. */
static int read_far_lease(struct listed_job *job, struct span bytes, struct error *error)
{
    struct lease lease;

    if (bytes.size < BULKY_JOB_BYTES || !job->worker.data ||
        lease_list_others(&job->payload, NO_SPAN, &lease, 1) == 0)
        return 0;

    struct redis_request *request = redis_command("ZSCORE");
    redis_add_key(request, job->queue->keys[KEY_RENEWALS]);
    redis_add(request, lease.text);
    redisReply *score = redis_call(job->queue->store->redis, request, error);
    if (!score)
        return -1;
    if (store_score_ms(score) >= 0)
        job->until_ms = store_score_ms(score);
    freeReplyObject(score);
    return 0;
}

static int visit_if_sought(const struct store_queue *queue, const struct job_finder *finder,
                           enum queue_key place, struct span bytes, struct error *error)
{
    struct listed_job job = {.queue = queue, .place = place, .until_ms = -1};
    struct buffer text = {0};

    jobs_read(&job, bytes, &text);
    int found = is_sought(finder, &job);
    if (found && place != KEY_READY &&
        (read_until(&job, bytes, error) < 0 || read_far_lease(&job, bytes, error) < 0))
        found = -1;
    if (found > 0)
        finder->visit(finder->owner, &job);
    buffer_free(&text);
    return found;
}

int find_job_step(const struct store_queue *queue, const struct job_finder *finder,
                  struct scan_position *position, struct error *error)
{
    struct redis_request *request = store_script(&script_job_search, queue);

    job_search_add_args(request, .place = position->place, .due_ms = position->due_ms,
                        .cursor = span_of(*position->cursor ? position->cursor : "0"));
    /* An id that we made does not stand in the job's text. */
    if (!payload_may_have_made(span_of(finder->id)))
        redis_add(request, span_of(finder->id));

    redisReply *step = redis_call(queue->store->redis, request, error);
    if (!step)
        return -1;
    position->place = reply_integer(reply_at(step, 0));
    snprintf(position->cursor, sizeof position->cursor, "%.*s",
             SPAN_ARGS(reply_span(reply_at(step, 1))));

    const redisReply *jobs = reply_at(step, 2);
    int found = 0;
    for (size_t i = 0; found == 0 && i < reply_count(jobs); i += 3)
        found = visit_if_sought(queue, finder, (enum queue_key)reply_integer(reply_at(jobs, i)),
                                reply_span(reply_at(jobs, i + 2)), error);
    freeReplyObject(step);
    return found;
}
