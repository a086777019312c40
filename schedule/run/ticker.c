#include "schedule/run/ticker.h"

#include "base/units.h"
#include "core/daemon/log.h"
#include "schedule/time/due_instants.h"

#include <stdlib.h>

enum {
    /* Timers run on the monotonic clock, so this is how soon a step of the other is seen. */
    MAX_SLEEP_MS = 1000,
    PUBLICATION_INTERVAL_MS = 60000,
    TASKS_PER_PUBLICATION = 100,
};

/* Where the ticker is with one task. */
struct cursor {
    int64_t next;
    int64_t joined;     /* instants up to this were not ours */
    bool has_caught_up; /* it has looked for earlier instants that nobody ran */
    bool was_due;
};

struct ticker {
    struct context *context;
    struct runs *runs;
    struct ticker_plan plan;
    struct timetable *timetable;
    struct cursor *cursors; /* one for each task */
    int64_t reached;        /* every instant up to this has been dealt with */
    int64_t minute;         /* the last whose Laravel events have been dealt with */
    int64_t soonest;
    int64_t last;   /* the last second that it covers */
    bool is_behind; /* the clock has gone back, and has yet to come to `reached` again */
    bool is_stopped;
    size_t unanswered;
    struct timer *tick;
    struct timer *publication;
};

/* A part of a timetable on its way to Redis. */
struct publication {
    struct ticker *ticker;
    struct timetable *timetable;
    size_t first;
    size_t count;
};

static void note_misses(struct ticker *ticker, const struct task *task, struct due_instants due,
                        const char *cause)
{
    struct buffer reason = {0};

    if (!due.last_missed)
        return;
    buffer_add(&reason, span_of(cause));
    if (due.first_missed < due.last_missed) {
        buffer_add(&reason, SPAN(", for every instant since "));
        zone_add_time(&reason, task->timing.zone, due.first_missed);
    }
    history_add(ticker->context->history, &(struct history_entry){.task = task,
                                                                  .status = TASK_MISSED,
                                                                  .mode = HISTORY_KEEP_ONCE,
                                                                  .instant = due.last_missed,
                                                                  .reason = buffer_text(&reason)});
    buffer_free(&reason);
}

static int64_t minute_of(int64_t time)
{
    return time - time % MINUTE;
}

static void add_run(struct ticker *ticker, size_t index, int64_t instant, bool is_repeat)
{
    struct task *task = &ticker->timetable->tasks[index];
    int64_t too_late =
        smaller(ticker->cursors[index].next, instant + due_lateness_limit(task->catch_up_ms));

    runs_add(ticker->runs,
             &(struct run_spec){
                 .timetable = ticker->timetable,
                 .task = task,
                 .instant = instant,
                 .timeout_ms = larger(too_late * 1000 - unix_ms(), 0),
                 .claims_for_host = ticker->plan.is_one_minute,
                 .is_repeat = is_repeat,
                 .is_interruptible = ticker->plan.is_one_minute && instant > ticker->plan.start &&
                                     !task->runs_at_boot,
                 .interruption = ticker->plan.interruption,
             });
}

/* A Laravel event can run only in the minute for which its timetable was built. */
static bool can_run(const struct ticker *ticker, const struct task *task, int64_t instant)
{
    return instant && (!task->event ||
                       (task->event->is_due && minute_of(instant) == ticker->timetable->minute &&
                        ticker->minute == ticker->timetable->minute));
}

/* The earliest instant that is late and not missed. */
static int64_t oldest_instant(const struct task *task, int64_t now)
{
    return task->event ? minute_of(now) : now - due_lateness_limit(task->catch_up_ms);
}

static void finish_if_done(struct ticker *ticker)
{
    if (ticker->unanswered == 0 && (ticker->is_stopped || ticker->soonest > ticker->last))
        ticker_stop(ticker);
}

/* Deals with instants that passed with no scheduler. A task that was due since is not run again. */
static void catch_up(struct ticker *ticker, size_t index, int64_t seen)
{
    const struct task *task = &ticker->timetable->tasks[index];
    struct cursor *cursor = &ticker->cursors[index];
    int64_t now = task->event ? ticker->timetable->minute : (unix_ms() + 999) / 1000;
    int64_t oldest = cursor->was_due ? NEVER : oldest_instant(task, now);

    cursor->has_caught_up = true;
    if (seen <= 0 || seen >= cursor->joined)
        return;

    struct due_instants due = due_instants_between(&task->timing, timing_next(&task->timing, seen),
                                                   cursor->joined, oldest);
    note_misses(ticker, task, due, "no scheduler was running");
    if (can_run(ticker, task, due.run))
        add_run(ticker, index, due.run, false);
}

static void on_published(void *owner, struct redis_result *result)
{
    struct publication *publication = owner;
    struct ticker *ticker = publication->ticker;
    bool is_current = publication->timetable == ticker->timetable && !ticker->is_stopped;

    if (outage_note(&ticker->context->outage, result) && is_current) {
        size_t answered = 0;
        for (size_t i = publication->first; i < publication->first + publication->count; i++) {
            if (ticker->timetable->tasks[i].is_for_other_environment)
                continue;
            int64_t seen = reply_integer(reply_at(result->reply, answered++));
            if (!ticker->cursors[i].has_caught_up)
                catch_up(ticker, i, seen);
        }
        runs_start_added(ticker->runs);
    } else if (is_current) {
        timer_start(ticker->publication, MAX_SLEEP_MS);
    }
    timetable_release(publication->timetable);
    free(publication);
    ticker->unanswered--;
    finish_if_done(ticker);
}

static void publish_part(struct ticker *ticker, size_t first, size_t count)
{
    struct publication *publication = allocate(1, sizeof *publication);
    struct task_notice notices[TASKS_PER_PUBLICATION];
    size_t notice_count = 0;

    *publication = (struct publication){ticker, timetable_retain(ticker->timetable), first, count};
    for (size_t i = first; i < first + count; i++) {
        const struct task *task = &ticker->timetable->tasks[i];
        const struct cursor *cursor = &ticker->cursors[i];
        if (!task->is_for_other_environment)
            notices[notice_count++] = (struct task_notice){
                .scope = task->scope,
                .when = task->timing.text,
                .zone = zone_name(task->timing.zone),
                .action = task->action,
                .next = cursor->next == NEVER ? 0 : cursor->next,
                .start = cursor->has_caught_up ? ticker->reached : cursor->joined,
                .runs_when_paused = task->runs_when_paused,
            };
    }
    ticker->unanswered++;
    redis_send(ticker->context->store->redis,
               schedule_ops_publication(ticker->context->store, notices, notice_count),
               on_published, publication);
}

static void publish(void *owner)
{
    struct ticker *ticker = owner;
    size_t count = ticker->timetable->count;

    for (size_t first = 0; first < count; first += TASKS_PER_PUBLICATION)
        publish_part(ticker, first,
                     (size_t)smaller((int64_t)(count - first), TASKS_PER_PUBLICATION));

    /* The next one comes midway between two seconds, where it delays no task. */
    timer_start(ticker->publication, PUBLICATION_INTERVAL_MS - 500 - unix_ms() % 1000);
}

static struct cursor first_cursor(const struct ticker *ticker, const struct task *task)
{
    int64_t next = task->is_for_other_environment ? NEVER
                   : ticker->plan.is_one_minute
                       ? due_first_of_minute(&task->timing, ticker->reached)
                       : timing_next(&task->timing, ticker->reached);
    return (struct cursor){.next = next, .joined = smaller(next - 1, ticker->reached)};
}

static void start_afresh(struct ticker *ticker, int64_t now)
{
    log_warning("the clock went back by %s, so the timetable goes on from the new time",
                duration_text((ticker->reached - now) * 1000).text);
    ticker->reached = now;
    ticker->minute = minute_of(now);
    ticker->timetable->minute = smaller(ticker->timetable->minute, ticker->minute - MINUTE);
    ticker->soonest = 0;
    for (size_t i = 0; i < ticker->timetable->count; i++)
        ticker->cursors[i].next = first_cursor(ticker, &ticker->timetable->tasks[i]).next;
}

/* Without this warning, hours could pass with no run and no explanation. */
static void note_setback(struct ticker *ticker, int64_t now)
{
    if (now < ticker->reached && !ticker->is_behind)
        log_warning("the clock went back by %s, so no task is due until it has made that up",
                    duration_text((ticker->reached - now) * 1000).text);
    ticker->is_behind = now < ticker->reached;
}

static void start_due_tasks(struct ticker *ticker, int64_t now)
{
    int64_t until = smaller(now, ticker->last);

    ticker->soonest = NEVER;
    for (size_t i = 0; i < ticker->timetable->count; i++) {
        struct cursor *cursor = &ticker->cursors[i];
        if (cursor->next <= until) {
            const struct task *task = &ticker->timetable->tasks[i];
            struct due_instants due =
                due_instants_between(&task->timing, cursor->next, until,
                                     oldest_instant(task, task->event ? until : now));

            cursor->next = timing_next(&task->timing, until);
            cursor->was_due = true;
            note_misses(ticker, task, due, "the scheduler was held up or its clock jumped");
            if (can_run(ticker, task, due.run) && (!task->event || task->event->repeats))
                add_run(ticker, i, due.run, task->event);
        }
        ticker->soonest = smaller(ticker->soonest, cursor->next);
    }
    runs_start_added(ticker->runs);
}

/* An event that repeats starts with its latest instant, and the cursor brings the rest. */
static void start_due_events(struct ticker *ticker, int64_t now)
{
    ticker->minute = ticker->timetable->minute;
    now = larger(ticker->minute, smaller(now, ticker->minute + MINUTE - 1));
    for (size_t i = 0; i < ticker->timetable->count; i++) {
        const struct task *task = &ticker->timetable->tasks[i];
        if (task->event && task->event->is_due) {
            int64_t latest = due_first_of_minute(&task->timing, now);
            add_run(ticker, i, task->event->repeats && latest <= now ? latest : ticker->minute,
                    false);
        }
    }
    runs_start_added(ticker->runs);
}

static void tick(void *owner)
{
    struct ticker *ticker = owner;
    int64_t now = unix_ms() / 1000;

    if (now < ticker->reached - MAX_SETBACK && !ticker->plan.is_one_minute)
        start_afresh(ticker, now);
    note_setback(ticker, now);
    if (ticker->soonest <= now)
        start_due_tasks(ticker, now);
    if (ticker->timetable->minute > ticker->minute)
        start_due_events(ticker, now);
    ticker->reached = larger(ticker->reached, now);
    if (ticker->timetable->minute && !ticker->plan.is_one_minute && minute_of(now) > ticker->minute)
        ticker->plan.on_minute(ticker->plan.owner);

    int64_t now_ms = unix_ms();
    int64_t wake_ms = smaller(ticker->soonest, now + 1) * 1000;
    timer_start_at(ticker->tick, monotonic_ms() + smaller(wake_ms - now_ms, MAX_SLEEP_MS));
    finish_if_done(ticker);
}

/* The search starts after the last find, since tasks mostly keep their order. */
static const struct task *find_from(const struct timetable *timetable, const char *scope,
                                    size_t *index)
{
    for (size_t tries = 0; timetable && tries < timetable->count; tries++) {
        const struct task *task = &timetable->tasks[(*index)++ % timetable->count];
        if (strcmp(task->scope, scope) == 0)
            return task;
    }
    return NULL;
}

void ticker_replace(struct ticker *ticker, struct timetable *timetable)
{
    struct cursor *cursors = allocate(timetable->count, sizeof *cursors);
    struct timetable *old = ticker->timetable;
    size_t index = 0;

    for (size_t i = 0; i < timetable->count; i++) {
        struct task *task = &timetable->tasks[i];
        const struct task *before = find_from(old, task->scope, &index);

        task->was_held_back = before && before->was_held_back;
        if (before && timing_equals(&before->timing, &task->timing) &&
            before->is_for_other_environment == task->is_for_other_environment)
            cursors[i] = ticker->cursors[before - old->tasks];
        else
            cursors[i] = first_cursor(ticker, task);

        /* An event that comes and goes with the application's data has missed nothing. */
        cursors[i].has_caught_up |= task->event && old && !before;
    }
    free(ticker->cursors);
    ticker->cursors = cursors;
    ticker->timetable = timetable_retain(timetable);
    ticker->soonest = 0;
    timetable_release(old);
    publish(ticker);
    timer_start_soon(ticker->tick);
}

/* Only at the start: as with cron, a line that a reload brings does not run then. */
static void start_boot_tasks(struct ticker *ticker)
{
    for (size_t i = 0; i < ticker->timetable->count; i++)
        if (ticker->timetable->tasks[i].runs_at_boot)
            add_run(ticker, i, larger(ticker->plan.start, unix_ms() / 1000), false);
    runs_start_added(ticker->runs);
}

struct ticker *ticker_start(struct context *context, struct runs *runs, struct timetable *timetable,
                            const struct ticker_plan *plan)
{
    struct ticker *ticker = allocate(1, sizeof *ticker);

    *ticker = (struct ticker){
        .context = context,
        .runs = runs,
        .plan = *plan,
        .reached = plan->start,
        .minute = plan->is_one_minute ? 0 : minute_of(plan->start),
        .last = plan->is_one_minute ? minute_of(plan->start) + MINUTE - 1 : NEVER,
        .tick = timer_new(context->base, tick, ticker),
        .publication = timer_new(context->base, publish, ticker),
    };
    ticker_replace(ticker, timetable);
    start_boot_tasks(ticker);
    return ticker;
}

void ticker_fail_minute(struct ticker *ticker, int64_t minute, const char *reason)
{
    for (size_t i = 0; minute > ticker->minute && i < ticker->timetable->count; i++) {
        const struct task *task = &ticker->timetable->tasks[i];
        if (task->event && !task->is_for_other_environment &&
            timing_next(&task->timing, minute - 1) == minute)
            history_add(ticker->context->history, &(struct history_entry){.task = task,
                                                                          .status = TASK_FAILED,
                                                                          .mode = HISTORY_KEEP,
                                                                          .instant = minute,
                                                                          .reason = reason});
    }
    ticker->minute = larger(ticker->minute, minute);
}

void ticker_report_miss(struct ticker *ticker, const struct history_miss *miss)
{
    struct task *task = timetable_find(ticker->timetable, miss->task);

    if (task && task->commands[COMMAND_ON_MISS])
        runs_add(ticker->runs, &(struct run_spec){.timetable = ticker->timetable,
                                                  .task = task,
                                                  .instant = miss->instant,
                                                  .miss_reason = miss->reason});
}

void ticker_stop(struct ticker *ticker)
{
    ticker->is_stopped = true;
    timer_stop(ticker->tick);
    timer_stop(ticker->publication);
    if (ticker->unanswered == 0)
        ticker->plan.on_finished(ticker->plan.owner);
}

void ticker_free(struct ticker *ticker)
{
    if (!ticker)
        return;
    timer_free(ticker->tick);
    timer_free(ticker->publication);
    timetable_release(ticker->timetable);
    free(ticker->cursors);
    free(ticker);
}
