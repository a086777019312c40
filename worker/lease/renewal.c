#include "worker/lease/renewal.h"

#include "core/daemon/log.h"
#include "worker/lease/redelivery.h"
#include "worker/lease/settlement.h"

static void search_from(struct queue_leases *leases, struct span cursor);

/* A job that we reserved and never heard of has not started, so it goes back with no try used. */
static void hand_back_if_orphan(struct queue_leases *leases, redisReply *item)
{
    struct lease lease;

    if (!lease_find(reply_span(item), span_of(leases->holder->name), &lease) ||
        job_list_find(&leases->jobs, lease.serial))
        return;
    struct job *job = leases_admit_found(leases, item);
    if (job)
        leases_hand_back(job, "Redis's reply was lost");
}

static void on_searched(void *owner, struct redis_result *result)
{
    struct queue_leases *leases = owner;

    if (!leases_end_call(leases, result) || leases->certainty == IN_DOUBT)
        return;
    struct search_page page = owned_search_read(result->reply);
    for (size_t i = 0; i < page.count; i++)
        if (!leases_redeliver(leases, owned_search_item(&page, i)))
            hand_back_if_orphan(leases, owned_search_item(&page, i));

    if (page.cursor.data) {
        search_from(leases, page.cursor);
    } else {
        leases->may_have_orphans = false;
        leases->certainty = SURE;
    }
}

static void search_from(struct queue_leases *leases, struct span cursor)
{
    leases_send(leases, owned_search_request(&leases->hold, cursor), on_searched, leases);
}

static void note_answer(struct job *job, bool is_held)
{
    const struct lease_owner *holder = job->leases->holder;

    if (is_held) {
        job->confirmed_ms = job->leases->renewal_sent_ms;
        leases_announce_allowance(job);
    } else if (job->state == JOB_RUNNING) {
        /* A job that has ended meanwhile learns its fate when it is settled. */
        job->state = JOB_TAKEN_AWAY;
        holder->listener->on_taken_away(holder->owner, job);
    }
}

static void note_renewed(struct queue_leases *leases, const redisReply *reply)
{
    struct renewal_report report = renew_read_report(reply);
    size_t index = 0;

    for (struct job *job, *next = TAILQ_FIRST(&leases->jobs); (job = next);) {
        next = TAILQ_NEXT(job, held);
        while (index < leases->renewing_count && leases->renewing[index] < job->lease.serial)
            index++;
        if (index == leases->renewing_count)
            break;
        if (leases->renewing[index] == job->lease.serial)
            note_answer(job, reply_integer(reply_at(report.held, index)));
    }
    leases_note_limit(leases, report.limits_concurrency);
    timer_stop(leases->suspension);
    if (leases->has_logged_suspension)
        log_warning("the suspended jobs of %s go on, unless another worker has taken them",
                    leases->hold.queue->name);
    leases->has_logged_suspension = false;
}

static void on_renewed(void *owner, struct redis_result *result)
{
    struct queue_leases *leases = owner;

    leases->is_renewing = false;
    if (!leases_end_call(leases, result))
        return;
    note_renewed(leases, result->reply);

    if (leases->certainty == IN_DOUBT)
        return;
    if (leases->has_more_to_renew) {
        leases_renew_after(leases, leases->renewing[leases->renewing_count - 1]);
    } else if (leases->certainty == RECOVERING) {
        leases->hold.confirmed_serial = leases->fence;
        leases->certainty = SEARCHING;
        search_from(leases, SPAN("0"));
    }
}

static bool is_due(const struct queue_leases *leases, const struct job *job, int64_t now_ms)
{
    if (leases->certainty != SURE)
        return job->state != JOB_TAKEN_AWAY && job->state != JOB_SETTLED;
    return job->state == JOB_RUNNING &&
           now_ms - job->renewed_ms >= leases_renewal_interval_ms(leases) / 4;
}

/* Sends one request. The next follows its reply, because restoring must go in order. */
void leases_renew_after(struct queue_leases *leases, int64_t serial)
{
    bool is_recovery = leases->certainty == RECOVERING;
    int64_t now_ms = monotonic_ms();
    struct job *due[MAX_REQUEST_JOBS];
    size_t count = 0;
    size_t bytes = 0;
    struct job *job;

    TAILQ_FOREACH (job, &leases->jobs, held) {
        if (job->lease.serial <= serial || !is_due(leases, job, now_ms))
            continue;
        if (count == MAX_REQUEST_JOBS || bytes >= MAX_REQUEST_BYTES)
            break;
        due[count++] = job;
        bytes += job->reserved.size;
    }
    leases->has_more_to_renew = job;
    leases->renewing_count = count;
    if (count == 0 && !is_recovery)
        return;

    int64_t fence = is_recovery && !leases->has_more_to_renew ? leases->fence : 0;
    struct redis_request *request =
        renew_request(&leases->hold, leases->holder->lease_ms, is_recovery, fence);
    for (size_t i = 0; i < count; i++) {
        renew_add_job(request, due[i]->lease.serial, buffer_span(&due[i]->reserved));
        leases->renewing[i] = due[i]->lease.serial;
        due[i]->renewed_ms = now_ms;
    }
    leases->is_renewing = true;
    leases->renewal_sent_ms = now_ms;
    leases_send(leases, request, on_renewed, leases);
}

/* A job that was too young for this renewal must not wait a whole interval more. */
static int64_t next_renewal_ms(const struct queue_leases *leases, int64_t now_ms)
{
    int64_t interval_ms = leases_renewal_interval_ms(leases);
    int64_t next_ms = now_ms + interval_ms;
    const struct job *job;

    TAILQ_FOREACH (job, &leases->jobs, held)
        if (job->renewed_ms + interval_ms > now_ms)
            next_ms = smaller(next_ms, job->renewed_ms + interval_ms);
    return next_ms;
}

static int64_t first_suspension_ms(const struct queue_leases *leases)
{
    int64_t first_ms = NEVER;
    const struct job *job;

    TAILQ_FOREACH (job, &leases->jobs, held)
        if (job->state == JOB_RUNNING)
            first_ms = smaller(first_ms, leases_allowed_until_ms(job));
    return first_ms;
}

void leases_log_suspension(void *owner)
{
    struct queue_leases *leases = owner;

    if (leases->has_logged_suspension || first_suspension_ms(leases) > monotonic_ms())
        return;
    leases->has_logged_suspension = true;
    log_warning("the jobs of %s that are unique or under a concurrency limit are suspended until "
                "their leases can be renewed",
                leases->hold.queue->name);
}

void leases_renew(void *owner)
{
    struct queue_leases *leases = owner;

    if (TAILQ_EMPTY(&leases->jobs))
        return;
    if ((leases->certainty == SURE || leases->certainty == SEARCHING) && !leases->is_renewing)
        leases_renew_after(leases, 0);
    timer_start_at(leases->renewal, next_renewal_ms(leases, monotonic_ms()));
    timer_start_at(leases->suspension, first_suspension_ms(leases));
}

void leases_renew_now(struct queue_leases *leases)
{
    struct job *job;

    TAILQ_FOREACH (job, &leases->jobs, held)
        job->renewed_ms = 0;
    timer_start(leases->renewal, leases->is_renewing ? OUTAGE_RETRY_MS : 0);
}
