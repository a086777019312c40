#include "worker/lease/late_success.h"

#include "core/store/failed/failed_export.h"
#include "core/store/lease/late_success.h"
#include "worker/job/job_flow.h"
#include "worker/lease/settled_jobs.h"

#include <stdlib.h>

enum {
    CLAIM_POLL_MS = 250
};

enum late_state {
    QUEUED, /* for the next search */
    SOUGHT,
    REMOVING,
    MISSED,    /* by a whole search */
    ASKING,    /* the application to forget its failure */
    FORGOTTEN, /* by the application, but its flow has yet to end */
};

struct late_job {
    struct job *job;
    enum late_state state;
    enum settle_result otherwise; /* if it is found nowhere */
    bool is_record;               /* what is being removed */
    bool is_done;                 /* as far as Redis is concerned */
    bool is_forgotten;
    int64_t claimed_ms; /* when its record was first found on its way to the application, or 0 */
    TAILQ_ENTRY(late_job) entry;
};

struct late_successes {
    struct queue_leases *leases;
    TAILQ_HEAD(, late_job) jobs;
    struct late_cursor cursor;
    size_t calls_in_flight;
    struct timer *pause;
};

void leases_settle_late(struct job *job, enum settle_result otherwise)
{
    struct queue_leases *leases = job->leases;
    const struct lease_owner *holder = leases->holder;
    struct late_job *late = allocate(1, sizeof *late);

    if (!leases->late) {
        leases->late = allocate(1, sizeof *leases->late);
        leases->late->leases = leases;
        leases->late->pause = timer_new(holder->base, holder->listener->on_change, holder->owner);
        TAILQ_INIT(&leases->late->jobs);
    }
    *late = (struct late_job){.job = job, .otherwise = otherwise};
    job->state = JOB_SETTLING;
    TAILQ_INSERT_TAIL(&leases->late->jobs, late, entry);
}

void late_successes_free(struct late_successes *all)
{
    if (!all)
        return;
    for (struct late_job *late, *next = TAILQ_FIRST(&all->jobs); (late = next); free(late))
        next = TAILQ_NEXT(late, entry);
    late_cursor_free(&all->cursor);
    timer_free(all->pause);
    free(all);
}

bool late_successes_are_sought(const struct late_successes *all)
{
    const struct late_job *late;

    if (!all)
        return false;
    TAILQ_FOREACH (late, &all->jobs, entry)
        if (late->state <= REMOVING && !late->claimed_ms)
            return true;
    return false;
}

static void conclude(struct late_job *late)
{
    struct job *job = late->job;
    enum settle_result result = late->is_done ? SETTLED_AS_ASKED : late->otherwise;

    TAILQ_REMOVE(&job->leases->late->jobs, late, entry);
    free(late);
    leases_finish(job, result);
}

static void ask_application(struct late_job *late)
{
    const struct lease_owner *holder = late->job->leases->holder;

    late->state = ASKING;
    if (!holder->listener->on_late_success(holder->owner, late->job))
        conclude(late);
}

void leases_note_forgotten(struct job *job, bool is_forgotten)
{
    struct late_job *late = TAILQ_FIRST(&job->leases->late->jobs);

    while (late->job != job)
        late = TAILQ_NEXT(late, entry);
    late->is_forgotten = is_forgotten;
    if (is_forgotten && !late->is_done)
        late->state = FORGOTTEN;
    else
        conclude(late);
}

static void on_removed(void *owner, struct redis_result *result)
{
    struct late_job *late = owner;
    struct late_successes *all = late->job->leases->late;

    all->calls_in_flight--;
    late->state = late->is_forgotten ? FORGOTTEN : QUEUED;
    if (!leases_end_call(all->leases, result)) {
        if (result->outcome == REDIS_IN_DOUBT)
            late->otherwise = SETTLED_AS_ASKED;
    } else if (reply_integer(result->reply) == LATE_CLAIMED) {
        late->claimed_ms = late->claimed_ms ? late->claimed_ms : monotonic_ms();
        timer_start(all->pause, CLAIM_POLL_MS);
    } else if (reply_integer(result->reply) == LATE_DONE) {
        late->is_done = true;
        /* An export that was cut short may have left the record in both stores. */
        (late->is_record && late->claimed_ms ? ask_application : conclude)(late);
    }
}

static void send_call(struct late_successes *all, struct redis_request *request,
                      redis_callback *callback, void *owner)
{
    all->calls_in_flight++;
    leases_send(all->leases, request, callback, owner);
}

static void remove_found(struct late_job *late, const struct late_find *find)
{
    const struct job *job = late->job;
    struct buffer next = {0};

    job_flow_add_next(job, &next);
    const struct settlement settlement = {
        .id = job->id,
        .flow = job->payload.flow,
        .result = buffer_span(&job->result),
        .next = buffer_span(&next),
    };
    /* An export in progress would write the record again, so it gets its time to end. */
    bool respects_claim = !late->claimed_ms || monotonic_ms() - late->claimed_ms < FAILED_EXPORT_MS;

    late->state = REMOVING;
    late->is_record = span_equals(find->place, LATE_PLACE_FAILED);
    send_call(job->leases->late,
              late_settle_request(&job->leases->hold, find, &settlement, respects_claim),
              on_removed, late);
    buffer_free(&next);
}

static void remove_if_sought(struct late_successes *all, const struct late_find *find)
{
    struct payload payload;
    struct late_job *late;

    if (payload_parse(find->payload, &payload))
        return;
    TAILQ_FOREACH (late, &all->jobs, entry) {
        if (late->state == SOUGHT && lease_was_on(&payload, &late->job->lease)) {
            remove_found(late, find);
            return;
        }
    }
}

static void on_searched(void *owner, struct redis_result *result)
{
    struct late_successes *all = owner;
    struct late_job *late;

    all->calls_in_flight--;
    if (!leases_end_call(all->leases, result))
        return;
    for (size_t i = 0; i < late_find_count(result->reply); i++) {
        struct late_find find = late_find_at(result->reply, i);
        remove_if_sought(all, &find);
    }
    if (late_cursor_advance(&all->cursor, result->reply))
        return;
    TAILQ_FOREACH (late, &all->jobs, entry)
        if (late->state == SOUGHT)
            late->state = MISSED;
}

/* One search serves many jobs, as it may have to pass the whole queue. */
static bool choose_sought(struct late_successes *all)
{
    size_t count = 0;
    size_t bytes = 0;
    struct late_job *late;

    TAILQ_FOREACH (late, &all->jobs, entry)
        if (late->state == SOUGHT)
            return true;

    late_cursor_free(&all->cursor);
    TAILQ_FOREACH (late, &all->jobs, entry) {
        if (late->state == QUEUED && count < MAX_REQUEST_JOBS && bytes < MAX_REQUEST_BYTES) {
            late->state = SOUGHT;
            count++;
            bytes += late->job->reserved.size;
        }
    }
    return count > 0;
}

static void search_on(struct late_successes *all)
{
    struct redis_request *request = late_search_request(&all->leases->hold, &all->cursor);
    const struct late_job *late;

    TAILQ_FOREACH (late, &all->jobs, entry)
        if (late->state == SOUGHT)
            redis_add(request, late->job->id);
    send_call(all, request, on_searched, all);
}

void late_successes_advance(struct late_successes *all)
{
    if (!all || all->leases->certainty != SURE || all->calls_in_flight > 0)
        return;
    if (!timer_is_running(all->pause) && choose_sought(all))
        search_on(all);
    for (struct late_job *late, *next = TAILQ_FIRST(&all->jobs); (late = next);) {
        next = TAILQ_NEXT(late, entry);
        if (late->state == MISSED)
            ask_application(late);
        else if (late->state == FORGOTTEN)
            remove_found(late, &(struct late_find){.place = LATE_PLACE_APPLICATION});
    }
}
