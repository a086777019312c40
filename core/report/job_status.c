#include "core/report/job_status.h"

#include "base/clock.h"
#include "core/store/fleet/fleet.h"
#include "core/store/flow/flows.h"
#include "core/store/queue/jobs/job_keys.h"
#include "core/store/queue/jobs/lookup.h"
#include "core/store/queue/stats.h"

enum {
    DETAILS_SEARCH_MS = 50
};

const char *const job_status_state_names[JOB_STATUS_STATE_COUNT] = {
    [JOB_STATUS_DELAYED] = "delayed", [JOB_STATUS_READY] = "ready",
    [JOB_STATUS_RUNNING] = "running", [JOB_STATUS_DONE] = "done",
    [JOB_STATUS_FAILED] = "failed",   [JOB_STATUS_CANCELLED] = "cancelled",
    [JOB_STATUS_LOST] = "lost",
};

/* A status in the making. Whoever reads its last part visits it, while that part is at hand. */
struct draft {
    const struct job_query *query;
    struct job_status status;
    struct buffer note;
    int found; /* as the functions of the header return it */
    struct error *error;
};

static struct job_status status_of(const struct store_queue *queue, struct span id,
                                   enum job_status_state state)
{
    return (struct job_status){
        id, queue, state, .due_ms = -1, .lapsed_ms = -1, .running_ms = -1, .percent = -1};
}

static struct draft draft_of(const struct store_queue *queue, const struct job_query *query,
                             enum job_status_state state, struct error *error)
{
    return (struct draft){query, status_of(queue, span_of(query->id), state), .error = error};
}

static int deliver(struct draft *draft)
{
    draft->query->visit(draft->query->owner, &draft->status);
    return draft->found = 1;
}

struct job_status job_status_of_failed(const struct failed_record *record)
{
    struct job_status status = status_of(record->queue, record->id, JOB_STATUS_FAILED);

    status.failed = record;
    return status;
}

static void note_progress(void *owner, const struct fleet_worker *worker)
{
    struct draft *draft = owner;
    const struct listed_job *sought = draft->status.unfinished;

    for (size_t i = 0; i < worker->worker_status.job_count; i++) {
        const struct worker_status_job *job = &worker->worker_status.jobs[i];

        if (!span_equals(job->id, sought->id) || job->attempt != sought->payload.attempt_count)
            continue;
        draft->status.running_ms = job->age_ms + worker->silence_ms;
        draft->status.percent = job->percent;
        buffer_clear(&draft->note);
        buffer_add(&draft->note, job->note);
        draft->status.note = job->percent >= 0 ? buffer_span(&draft->note) : NO_SPAN;
    }
}

/* A lease is by Redis's clock. Once it has ended, the last heartbeat says nothing of the job. */
static int read_running(struct draft *draft)
{
    const struct listed_job *job = draft->status.unfinished;
    char *const names[] = {job->queue->name, NULL};
    int64_t now_ms;

    if (stats_read_clock(job->queue->store, names, &now_ms, draft->error) < 0)
        return -1;
    if (job->until_ms > 0 && job->until_ms < now_ms)
        draft->status.lapsed_ms = job->until_ms;
    else if (job->worker.data)
        return fleet_walk(job->queue->store, note_progress, draft, draft->error);
    return 0;
}

static void deliver_unfinished(void *owner, const struct listed_job *job)
{
    struct draft *draft = owner;
    struct job_status *status = &draft->status;
    struct buffer attempts = {0};

    status->unfinished = job;
    status->state = job->place == KEY_RESERVED ? JOB_STATUS_RUNNING
                    : job->place == KEY_READY  ? JOB_STATUS_READY
                                               : JOB_STATUS_DELAYED;
    status->due_ms = status->state == JOB_STATUS_DELAYED ? job->until_ms : -1;

    if (status->state == JOB_STATUS_RUNNING)
        draft->found = read_running(draft);
    if (draft->found == 0) {
        draft->found = job_keys_read_attempts(job->queue, job->id, &attempts, draft->error);
        status->attempts = buffer_span(&attempts);
    }
    if (draft->found == 0)
        deliver(draft);
    buffer_free(&attempts);
    buffer_free(&draft->note);
}

int job_status_find_unfinished(const struct store_queue *queue, const struct job_query *query,
                               struct scan_position *position, struct error *error)
{
    struct draft draft = draft_of(queue, query, JOB_STATUS_READY, error);
    const struct job_finder finder = {query->id, deliver_unfinished, &draft};

    return find_job_step(queue, &finder, position, error) < 0 ? -1 : draft.found;
}

static bool deliver_done(void *owner, const struct done_job *job)
{
    struct draft *draft = owner;

    draft->status.done = job;
    deliver(draft);
    return false;
}

static int find_done(struct draft *draft, struct done_walk *walk)
{
    walk->id = draft->query->id;
    walk->visit = deliver_done;
    walk->owner = draft;
    int status = done_jobs_walk(draft->status.queue, walk, draft->error);
    walk->owner = NULL;
    return status < 0 ? -1 : draft->found;
}

int job_status_find_done(const struct store_queue *queue, const struct job_query *query,
                         struct done_walk *walk, struct error *error)
{
    struct draft draft = draft_of(queue, query, JOB_STATUS_DONE, error);
    return find_done(&draft, walk);
}

static void deliver_failed(void *owner, const struct failed_record *record)
{
    struct draft *draft = owner;

    draft->status.failed = record;
    deliver(draft);
}

/* In a chain, the job that failed has an id of its own. */
static int add_failure(struct draft *draft, struct span text)
{
    struct span failed_id = draft->status.id, what;

    if (text.size > 0 && span_split(&text, '\n', &failed_id) && span_split(&text, '\n', &what))
        span_split(&text, '\n', &draft->status.reason);
    return failed_read(draft->status.queue, failed_id, deliver_failed, draft, draft->error);
}

static int add_success(struct draft *draft, struct span text)
{
    struct done_walk walk = {.deadline_ms = monotonic_ms() + DETAILS_SEARCH_MS};

    draft->status.result = text;
    return find_done(draft, &walk);
}

/* For a job that is not running. */
static int deliver_result(const struct store_queue *queue, const struct job_query *query,
                          const struct flow_news *news, struct error *error)
{
    struct draft draft = draft_of(queue, query, JOB_STATUS_READY, error);
    struct job_status *status = &draft.status;
    int found = 0;

    for (enum job_status_state state = JOB_STATUS_DONE; state < JOB_STATUS_STATE_COUNT; state++)
        if (span_equals(news->job.ending, span_of(job_status_state_names[state])))
            status->state = state;

    if (status->state == JOB_STATUS_DONE) {
        found = add_success(&draft, news->job.text);
    } else if (status->state == JOB_STATUS_FAILED) {
        found = add_failure(&draft, news->job.text);
    } else if (status->state == JOB_STATUS_READY && news->due_ms > 0) {
        status->state = JOB_STATUS_DELAYED;
        status->due_ms = news->due_ms;
    }
    return found != 0 ? found : deliver(&draft);
}

/* Looks at the jobs that run next, the newest, those due at that time, and all that are running. */
static int find_near(const struct store_queue *queue, const struct job_query *query, int64_t due_ms,
                     struct error *error)
{
    struct scan_position next = {.place = PLACE_MOVING, .due_ms = due_ms};
    struct scan_position running = {.place = PLACE_RESERVED};
    int found = job_status_find_unfinished(queue, query, &next, error);

    while (found == 0 && running.place != PLACE_NONE)
        found = job_status_find_unfinished(queue, query, &running, error);
    return found;
}

static int read_result(const struct store_queue *queue, const struct job_query *query,
                       struct error *error)
{
    struct flow_news news;

    if (flow_poll(queue, query->id, FLOW_NO_RESULTS, &news, error) < 0)
        return -1;
    if (span_equals(news.job.ending, SPAN("pending"))) {
        int found = find_near(queue, query, larger(1, news.due_ms), error);
        flow_news_free(&news);
        if (found != 0)
            return found;
        /* It may have been running, and have ended since. */
        if (flow_poll(queue, query->id, FLOW_NO_RESULTS, &news, error) < 0)
            return -1;
    }

    int found = news.is_known && !news.is_batch ? deliver_result(queue, query, &news, error) : 0;
    flow_news_free(&news);
    return found;
}

static int read_in_queue(void *query, const struct store_queue *queue, struct sought_id *sought,
                         UNUSED size_t count, struct error *error)
{
    struct draft draft = draft_of(queue, query, JOB_STATUS_FAILED, error);
    int found = sought->kinds & ID_RESULT ? read_result(queue, query, error) : 0;

    if (found == 0 && sought->kinds & ID_FAILED)
        found = failed_read(queue, draft.status.id, deliver_failed, &draft, error);
    sought->is_found = found > 0;
    return found < 0 ? -1 : 0;
}

int job_status_look_up(struct store *store, char *const *names, const struct job_query *query,
                       struct error *error)
{
    struct sought_id sought = {.id = query->id};
    const struct lookup lookup = {ID_FAILED | ID_RESULT, &sought, 1, read_in_queue, (void *)query};

    return lookup_run(store, names, &lookup, error) < 0 ? -1 : sought.is_found;
}
