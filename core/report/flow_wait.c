#include "core/report/flow_wait.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "core/cli/interruption.h"
#include "core/cli/progress.h"
#include "core/cli/table.h"
#include "core/lease/lease_watch.h"
#include "core/report/stall_reason.h"
#include "core/store/flow/flows.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    /* A pause is this fraction of the wait so far, so it adds little to a job of any length. */
    PAUSE_DIVISOR = 20,
    LONGEST_PAUSE_MS = 200,
    PROGRESS_INTERVAL_MS = 100,
    LONGEST_CAUSE = 512, /* so that an error has room for what follows it */
    /* A flow that shows no life for this long is searched for, at a small share of Redis's time. */
    SEARCH_INTERVAL_MS = 2000,
    SEARCH_COST_FACTOR = 100,
};

enum look {
    LOOK_FAILED = -1,
    LOOK_DONE,
    LOOK_AGAIN,
};

const struct option_table watch_options = {
    "Waiting:",
    (const struct option_spec[]){
        {"wait-timeout", "DURATION", option_duration, 0,
         "Stop waiting after this, and exit 75. The jobs go on", 0},
        {0},
    },
};

void watch_hide_progress(struct watch *watch)
{
    if (watch->shown_ms)
        fputs("\r\x1b[K", stderr);
    watch->shown_ms = 0;
}

static void show_progress(struct watch *watch, const struct batch_status *batch, bool is_last)
{
    int64_t now_ms = monotonic_ms();
    int64_t ended = batch->total - batch->pending;

    if (!watch->shows_progress || (!is_last && now_ms - watch->shown_ms < PROGRESS_INTERVAL_MS))
        return;

    struct buffer bar = {0};
    struct progress_figures progress = {
        .ended = ended,
        .failed = batch->failed,
        .total = batch->total,
        .may_grow = batch->ended_ms < 0 && !span_equals(batch->state, SPAN("running")),
        .per_second = (double)larger(0, ended - watch->ended_at_start) * 1000 /
                      (double)larger(1, now_ms - watch->started_ms),
    };
    progress_add_bar(&bar, &progress);
    fprintf(stderr, "\r%s\x1b[K%s", buffer_text(&bar), is_last ? "\n" : "");
    buffer_free(&bar);
    watch->shown_ms = is_last ? 0 : now_ms;
}

static int leave_waiting(struct watch *watch, struct error *error)
{
    struct error cause = *error;

    watch_hide_progress(watch);
    return fail(error, cause.status,
                "%s; the work goes on\n  to wait again: queue-ctl wait %s\n"
                "  to stop it: queue-ctl cancel %s",
                cause.message, watch->id, watch->id);
}

static void print_to_stderr(struct span lines)
{
    struct buffer text = {0};
    struct span line;

    while (lines.size > 0 && span_split(&lines, '\n', &line)) {
        text_add_printable(&text, line);
        buffer_add_byte(&text, '\n');
    }
    fputs(buffer_text(&text), stderr);
    buffer_free(&text);
}

static enum look print_failure(struct span text, bool is_alone, struct error *error)
{
    struct span id = NO_SPAN;
    struct span job = NO_SPAN;
    struct span cause = NO_SPAN;

    span_split(&text, '\n', &id);
    span_split(&text, '\n', &job);
    span_split(&text, '\n', &cause);
    fflush(stdout);
    print_to_stderr(text);
    return fail(error, EX_CHECK_FAILED,
                is_alone ? "%.*s failed: %.*s; `queue-ctl retry %.*s` runs it again"
                         : "%.*s failed: %.*s (job %.*s)",
                SPAN_ARGS(job), SPAN_ARGS(utf8_head(cause, LONGEST_CAUSE)), SPAN_ARGS(id));
}

/* Prints what a job gave, or its last output if it failed. It is alone unless in a batch. */
static enum look print_result(struct flow_result result, bool is_alone, struct error *error)
{
    if (span_equals(result.ending, SPAN("done"))) {
        output_write(result.text);
        return LOOK_DONE;
    }
    if (span_equals(result.ending, SPAN("expired")))
        return fail(error, EX_CHECK_FAILED,
                    "a result expired before it was read: send with a longer --keep-result");
    if (span_equals(result.ending, SPAN("cancelled")))
        return fail(error, EX_CHECK_FAILED, "job %.*s was cancelled", SPAN_ARGS(result.id));
    if (span_equals(result.ending, SPAN("lost")))
        return fail(error, EX_TEMPFAIL,
                    "job %.*s left its queue without a result, as it does when a stock Laravel "
                    "worker takes it: keep such jobs on a queue that only queue-work serves",
                    SPAN_ARGS(result.id));

    return print_failure(result.text, is_alone, error);
}

static enum look judge_batch(const struct watch *watch, const struct batch_status *batch,
                             struct error *error)
{
    if (span_equals(batch->state, SPAN("done")))
        return batch->dropped_results == 0
                   ? LOOK_DONE
                   : fail(error, EX_CHECK_FAILED,
                          "batch %s is done, but %" PRId64 " results were dropped: over 64 MiB of "
                          "them lay unread. Have the jobs write large results to files",
                          watch->id, batch->dropped_results);

    struct buffer text = {0};
    buffer_printf(&text, "of %" PRId64 " jobs, %" PRId64 " done", batch->total, batch->done);
    if (batch->cancelled > 0)
        buffer_printf(&text, "; %" PRId64 " were cancelled", batch->cancelled);
    if (batch->lost > 0)
        buffer_printf(&text, "; %" PRId64 " left the queue without a result", batch->lost);
    if (batch->was_cut)
        buffer_add(&text, SPAN("; its input was cut short"));
    if (batch->failed > 0)
        buffer_printf(&text,
                      "; %" PRId64 " failed\n  to list those: queue-ctl failed --batch=%s\n"
                      "  to run them again: queue-ctl retry %s",
                      batch->failed, watch->id, watch->id);
    bool is_unknown = batch->lost > 0 && batch->done + batch->lost == batch->total;
    error_set(error, is_unknown ? EX_TEMPFAIL : EX_CHECK_FAILED, "batch %s %s: %s", watch->id,
              span_equals(batch->state, SPAN("cancelled")) ? "was cancelled" : "failed",
              buffer_text(&text));
    buffer_free(&text);
    return LOOK_FAILED;
}

/*
 * The age of the sender's last touch proves nothing: Redis may have been away before we came, or
 * its clock may have stepped. So we go by the silence that we have seen ourselves.
 */
static bool is_abandoned(const struct watch *watch, const struct batch_status *batch)
{
    return batch->ended_ms < 0 && batch->pending == 0 && watch->quiet_ms >= BATCH_SILENCE_MS;
}

/* A gap between two answers may have been a stall of Redis, which kept the sender out as well. */
static void note_answer(struct watch *watch, int64_t version)
{
    int64_t now_ms = monotonic_ms();

    if (version == watch->version)
        watch->quiet_ms += smaller(now_ms - watch->answered_ms, LEASE_WATCH_INTERVAL_MS);
    else
        watch->quiet_ms = 0;
    watch->answered_ms = now_ms;
}

/* At its present pace, a batch may end before the usual pause does. */
static void expect_end(struct watch *watch, int64_t pending)
{
    int64_t now_ms = monotonic_ms();

    if (pending < watch->pending) {
        int64_t left_ms = pending * (now_ms - watch->polled_ms) / (watch->pending - pending);
        watch->next_poll_ms = smaller(watch->next_poll_ms, now_ms + 1 + left_ms);
    }
    watch->pending = pending;
    watch->polled_ms = now_ms;
}

static enum look take_batch_news(struct watch *watch, const struct flow_news *news,
                                 struct error *error)
{
    if (news->result_count > 0) {
        watch_hide_progress(watch);
        for (size_t i = 0; i < news->result_count; i++)
            if (print_result(flow_news_result(news, i), false, error) == LOOK_FAILED)
                error_report(error);
        /* Redis keeps them until it is told that they were heard. */
        if (output_check(error) < 0)
            return leave_waiting(watch, error);
        watch->next_poll_ms = 0;
    }
    watch->heard = news->last_result;
    if (span_equals(news->batch.state, SPAN("running")))
        expect_end(watch, news->batch.pending);

    /* One more look after the last results tells Redis that they were heard. */
    bool has_ended = news->batch.ended_ms >= 0 && news->result_count == 0;
    show_progress(watch, &news->batch, has_ended);
    if (news->result_count == 0 && is_abandoned(watch, &news->batch))
        return fail(error, EX_TEMPFAIL,
                    "batch %s has no job left, but its dispatch fell silent before the input "
                    "ended, after %" PRId64 " jobs. If that was killed, `queue-ctl cancel %s` "
                    "ends the batch",
                    watch->id, news->batch.total, watch->id);
    return has_ended ? judge_batch(watch, &news->batch, error) : LOOK_AGAIN;
}

static void note_stall_reason(struct watch *watch)
{
    char *stall_reason =
        watch->shows_progress && !watch->has_told_why ? stall_reason_of(watch->queue) : NULL;
    struct error note;

    if (!stall_reason)
        return;
    watch_hide_progress(watch);
    error_set(&note, EX_OK, "still waiting: %s", stall_reason);
    error_report(&note);
    watch->has_told_why = true;
    free(stall_reason);
}

static void search_if_silent(struct watch *watch, int64_t version)
{
    int64_t now_ms = monotonic_ms();
    struct error ignored; /* the next poll will tell */

    if (watch->quiet_ms >= SEARCH_INTERVAL_MS && now_ms >= watch->next_search_ms) {
        flow_give_up_if_gone(watch->queue, watch->id, version, &ignored);
        watch->next_search_ms =
            now_ms + SEARCH_INTERVAL_MS + SEARCH_COST_FACTOR * (monotonic_ms() - now_ms);
        note_stall_reason(watch);
    }
}

static enum look take_news(struct watch *watch, const struct flow_news *news, struct error *error)
{
    if (!news->is_known)
        return fail(error, EX_CHECK_FAILED,
                    "nothing is known of %s any more: it has expired, or Redis has lost its data",
                    watch->id);
    if (!watch->version)
        watch->ended_at_start = news->batch.total - news->batch.pending;
    note_answer(watch, news->version);
    watch->version = news->version;

    bool is_pending = span_equals(news->job.ending, SPAN("pending"));
    enum look look = news->is_batch ? take_batch_news(watch, news, error)
                     : is_pending   ? LOOK_AGAIN
                                    : print_result(news->job, true, error);
    if (is_pending || news->batch.pending > 0)
        search_if_silent(watch, news->version);
    return look;
}

static enum look look_once(struct watch *watch, struct error *error)
{
    int64_t now_ms = monotonic_ms();
    struct flow_news news;

    if (!watch->started_ms)
        watch->started_ms = now_ms;
    watch->next_poll_ms =
        now_ms + 1 + smaller((now_ms - watch->started_ms) / PAUSE_DIVISOR, LONGEST_PAUSE_MS);

    bool was_in_outage = watch->is_in_outage;
    watch->is_in_outage = flow_poll(watch->queue, watch->id, watch->heard, &news, error) < 0;
    if (watch->is_in_outage) {
        watch->next_poll_ms = now_ms + LONGEST_PAUSE_MS;
        watch->quiet_ms = 0;
        watch->answered_ms = monotonic_ms();
        if (!was_in_outage) {
            watch_hide_progress(watch);
            error_prefix(error, "still waiting");
            error_report(error);
        }
        return LOOK_AGAIN;
    }

    enum look look = take_news(watch, &news, error);
    flow_news_free(&news);
    return look;
}

void watch_glance(struct watch *watch)
{
    struct error ignored; /* watch_until_end will meet it again */

    if (monotonic_ms() >= watch->next_poll_ms && look_once(watch, &ignored) != LOOK_AGAIN)
        watch->next_poll_ms = NEVER;
}

static int time_out(struct watch *watch, int64_t timeout_ms, struct error *error)
{
    char *stall_reason = watch->is_in_outage ? NULL : stall_reason_of(watch->queue);

    error_set(error, EX_TEMPFAIL, "not finished after %s%s%s", duration_text(timeout_ms).text,
              stall_reason ? ", and " : "", stall_reason ? stall_reason : "");
    free(stall_reason);
    return leave_waiting(watch, error);
}

int watch_until_end(struct watch *watch, int64_t timeout_ms, struct error *error)
{
    int64_t deadline_ms = timeout_ms > 0 ? monotonic_ms() + timeout_ms : NEVER;
    enum look look;

    interruption_catch();
    while ((look = look_once(watch, error)) == LOOK_AGAIN) {
        if (monotonic_ms() >= deadline_ms)
            return time_out(watch, timeout_ms, error);
        int64_t pause_ms = smaller(watch->next_poll_ms, deadline_ms) - monotonic_ms();
        if (pause_ms > 0)
            poll(NULL, 0, (int)pause_ms);
        if (interruption_has_come()) {
            interruption_fail(error);
            return leave_waiting(watch, error);
        }
    }
    watch_hide_progress(watch);
    return look == LOOK_DONE ? output_check(error) : -1;
}
