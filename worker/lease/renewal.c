/* Keeps a custody's leases, and brings it back from doubt. */
#include "base/clock.h"
#include "core/daemon/log.h"
#include "worker/lease/queue_leases_state.h"

static void renew_after(struct custody *custody, int64_t serial);
static void search_from(struct custody *custody, struct span cursor);

static bool holds_serial(const struct custody *custody, int64_t serial)
{
    const struct job *job;
    TAILQ_FOREACH (job, &custody->jobs, held)
        if (job->lease.serial == serial)
            return true;
    return false;
}

/* A job that we reserved and never heard of has not started, so it goes back with no try used. */
static void hand_back_if_orphan(struct custody *custody, redisReply *item)
{
    struct lease lease;

    if (!lease_find(reply_span(item), span_of(custody->holder->name), &lease) ||
        holds_serial(custody, lease.serial))
        return;
    struct job *job = custody_admit(custody, reply_take(item), monotonic_ms());
    if (job && !job_has_newest_lease(job))
        custody_drop(job);
    else if (job)
        custody_hand_back(job, "Redis's reply was lost");
}

static void on_searched(void *owner, struct redis_result *result)
{
    struct custody *custody = owner;

    if (!custody_end_call(custody, result) || custody->certainty == IN_DOUBT)
        return;
    struct search_page page = hold_read_search(result->reply);
    for (size_t i = 0; i < page.count; i++)
        if (!custody_redeliver(custody, hold_search_item(&page, i)))
            hand_back_if_orphan(custody, hold_search_item(&page, i));

    if (page.cursor.data) {
        search_from(custody, page.cursor);
    } else {
        custody->may_have_orphans = false;
        custody->certainty = SURE;
    }
}

static void search_from(struct custody *custody, struct span cursor)
{
    custody_send(custody, hold_search(&custody->hold, cursor), on_searched, custody);
}

static void note_answer(struct job *job, bool is_held)
{
    const struct holder *holder = job->custody->holder;

    if (is_held) {
        job->confirmed_ms = job->custody->renewal_sent_ms;
        custody_announce_allowance(job);
    } else if (job->state == JOB_RUNNING) {
        /* A job that has ended meanwhile learns its fate when it is settled. */
        job->state = JOB_TAKEN_AWAY;
        holder->listener->on_taken_away(holder->owner, job);
    }
}

static void note_renewed(struct custody *custody, const redisReply *reply)
{
    struct renewal_report report = hold_read_renewal(reply);
    size_t index = 0;

    for (struct job *job, *next = TAILQ_FIRST(&custody->jobs); (job = next);) {
        next = TAILQ_NEXT(job, held);
        while (index < custody->renewing_count && custody->renewing[index] < job->lease.serial)
            index++;
        if (index == custody->renewing_count)
            break;
        if (custody->renewing[index] == job->lease.serial)
            note_answer(job, reply_integer(reply_at(report.held, index)));
    }
    custody_note_limit(custody, report.limits_concurrency);
    timer_stop(custody->suspension);
    if (custody->has_logged_suspension)
        log_warning("the suspended jobs of %s go on, unless another worker has taken them",
                    custody->hold.queue->name);
    custody->has_logged_suspension = false;
}

static void on_renewed(void *owner, struct redis_result *result)
{
    struct custody *custody = owner;

    custody->is_renewing = false;
    if (!custody_end_call(custody, result))
        return;
    note_renewed(custody, result->reply);

    if (custody->certainty == IN_DOUBT)
        return;
    if (custody->has_more_to_renew) {
        renew_after(custody, custody->renewing[custody->renewing_count - 1]);
    } else if (custody->certainty == RECOVERING) {
        custody->hold.confirmed_serial = custody->fence;
        custody->certainty = SEARCHING;
        search_from(custody, SPAN("0"));
    }
}

static bool is_due(const struct custody *custody, const struct job *job, int64_t now_ms)
{
    if (custody->certainty != SURE)
        return job->state != JOB_TAKEN_AWAY && job->state != JOB_SETTLED;
    return job->state == JOB_RUNNING &&
           now_ms - job->renewed_ms >= custody_renewal_interval_ms(custody) / 4;
}

/* Sends one batch. The next follows its reply, because restoring must go in order. */
static void renew_after(struct custody *custody, int64_t serial)
{
    bool is_recovery = custody->certainty == RECOVERING;
    int64_t now_ms = monotonic_ms();
    struct job *batch[BATCH_JOBS];
    size_t count = 0;
    size_t bytes = 0;
    struct job *job;

    TAILQ_FOREACH (job, &custody->jobs, held) {
        if (job->lease.serial <= serial || !is_due(custody, job, now_ms))
            continue;
        if (count == BATCH_JOBS || bytes >= BATCH_BYTES)
            break;
        batch[count++] = job;
        bytes += job->reserved.size;
    }
    custody->has_more_to_renew = job;
    custody->renewing_count = count;
    if (count == 0 && !is_recovery)
        return;

    int64_t fence = is_recovery && !custody->has_more_to_renew ? custody->fence : 0;
    struct redis_request *request =
        hold_renewal(&custody->hold, custody->holder->lease_ms, is_recovery, fence);
    for (size_t i = 0; i < count; i++) {
        hold_add_renewed(request, batch[i]->lease.serial, buffer_span(&batch[i]->reserved));
        custody->renewing[i] = batch[i]->lease.serial;
        batch[i]->renewed_ms = now_ms;
    }
    custody->is_renewing = true;
    custody->renewal_sent_ms = now_ms;
    custody_send(custody, request, on_renewed, custody);
}

/* A job that was too young for this renewal must not wait a whole interval more. */
static int64_t next_renewal_ms(const struct custody *custody, int64_t now_ms)
{
    int64_t interval_ms = custody_renewal_interval_ms(custody);
    int64_t next_ms = now_ms + interval_ms;
    const struct job *job;

    TAILQ_FOREACH (job, &custody->jobs, held)
        if (job->renewed_ms + interval_ms > now_ms)
            next_ms = smaller(next_ms, job->renewed_ms + interval_ms);
    return next_ms;
}

static int64_t first_suspension_ms(const struct custody *custody)
{
    int64_t first_ms = NEVER;
    const struct job *job;

    TAILQ_FOREACH (job, &custody->jobs, held)
        if (job->state == JOB_RUNNING)
            first_ms = smaller(first_ms, custody_allowed_until_ms(job));
    return first_ms;
}

void custody_log_suspension(void *owner)
{
    struct custody *custody = owner;

    if (custody->has_logged_suspension || first_suspension_ms(custody) > monotonic_ms())
        return;
    custody->has_logged_suspension = true;
    log_warning("the jobs of %s that are unique or under a concurrency limit are suspended until "
                "their leases can be renewed",
                custody->hold.queue->name);
}

void custody_renew(void *owner)
{
    struct custody *custody = owner;

    if (TAILQ_EMPTY(&custody->jobs))
        return;
    if ((custody->certainty == SURE || custody->certainty == SEARCHING) && !custody->is_renewing)
        renew_after(custody, 0);
    timer_start_at(custody->renewal, next_renewal_ms(custody, monotonic_ms()));
    timer_start_at(custody->suspension, first_suspension_ms(custody));
}

void custody_renew_now(struct custody *custody)
{
    struct job *job;

    TAILQ_FOREACH (job, &custody->jobs, held)
        job->renewed_ms = 0;
    timer_start(custody->renewal, custody->is_renewing ? OUTAGE_RETRY_MS : 0);
}

void custody_renew_all(struct custody *custody)
{
    renew_after(custody, 0);
}

void custody_recover(void *owner)
{
    struct custody *custody = owner;

    custody->certainty = RECOVERING;
    custody->fence = (custody->holder->last_call + 1) * SERIALS_PER_CALL - 1;
    custody_restore(custody);
}
