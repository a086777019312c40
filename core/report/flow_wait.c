#include "core/report/flow_wait.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "core/cli/interruption.h"
#include "core/cli/table.h"
#include "core/lease/lease_watch.h"
#include "core/report/stall_reason.h"
#include "core/store/flow/batches.h"
#include "core/store/flow/flows.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    /* A pause is this fraction of the wait so far, so it adds little to a job of any length. */
    PAUSE_DIVISOR = 20,
    MAX_PAUSE_MS = 200,
    PROGRESS_INTERVAL_MS = 100,
    BAR_WIDTH = 20,
    MAX_CAUSE_BYTES = 512, /* so that an error has room for what follows it */
    /* After this long with no change, we look for lost jobs, in a small share of Redis's time. */
    SEARCH_INTERVAL_MS = 2000,
    SEARCH_COST_FACTOR = 100,
};

enum poll_result {
    POLL_FAILED = -1,
    POLL_DONE,
    POLL_AGAIN,
};

const struct option_table flow_wait_options = {
    "Waiting:",
    ONE_OPTION("wait-timeout", "DURATION", option_duration, 0,
               "Stop waiting after this, and exit 75. The jobs go on"),
};

void flow_wait_hide_progress(struct flow_wait *wait)
{
    if (wait->shown_ms)
        fputs("\r\x1b[K", stderr);
    wait->shown_ms = 0;
}

/* Adds "[#####---------------] 25/100, 2 failed, 12.5/s, 6s left". */
static void add_bar(struct buffer *out, const struct batch_status *batch, double per_second)
{
    int64_t ended = batch->total - batch->pending;
    int64_t filled = batch->total > 0 ? ended * BAR_WIDTH / batch->total : 0;
    /* While the total may grow, the end cannot be foreseen. */
    bool may_grow = batch->ended_ms < 0 && !span_equals(batch->state, SPAN("running"));

    buffer_add_byte(out, '[');
    for (int64_t i = 0; i < BAR_WIDTH; i++)
        buffer_add_byte(out, i < filled ? '#' : '-');
    buffer_printf(out, "] %" PRId64 "/%" PRId64 "%s, %" PRId64 " failed, %.*f/s", ended,
                  batch->total, may_grow ? "+" : "", batch->failed, per_second < 100, per_second);
    if (batch->pending > 0 && !may_grow && per_second > 0) {
        int64_t seconds = (int64_t)((double)batch->pending / per_second + 0.999);
        buffer_printf(out, ", %s left", duration_text(seconds * 1000).text);
    }
}

static void show_progress(struct flow_wait *wait, const struct batch_status *batch, bool is_last)
{
    int64_t now_ms = monotonic_ms();
    int64_t newly_ended = larger(0, batch->total - batch->pending - wait->ended_at_start);
    struct buffer bar = {0};

    if (!wait->shows_progress || (!is_last && now_ms - wait->shown_ms < PROGRESS_INTERVAL_MS))
        return;
    add_bar(&bar, batch, (double)newly_ended * 1000 / (double)larger(1, now_ms - wait->started_ms));
    fprintf(stderr, "\r%s\x1b[K%s", buffer_text(&bar), is_last ? "\n" : "");
    buffer_free(&bar);
    wait->shown_ms = is_last ? 0 : now_ms;
}

static int stop_waiting(struct flow_wait *wait, struct error *error)
{
    struct error cause = *error;

    flow_wait_hide_progress(wait);
    return fail(error, cause.status,
                "%s; the work goes on\n  to wait again: queue-ctl wait %s\n"
                "  to stop it: queue-ctl cancel %s",
                cause.message, wait->id, wait->id);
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

static enum poll_result print_failure(struct span text, bool is_alone, struct error *error)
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
                SPAN_ARGS(job), SPAN_ARGS(utf8_head(cause, MAX_CAUSE_BYTES)), SPAN_ARGS(id));
}

/* Prints what a job gave, or its last output if it failed. It is alone unless in a batch. */
static enum poll_result print_result(struct flow_result result, bool is_alone, struct error *error)
{
    if (span_equals(result.ending, SPAN("done"))) {
        output_write(result.text);
        return POLL_DONE;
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

static enum poll_result batch_outcome(const struct flow_wait *wait,
                                      const struct batch_status *batch, struct error *error)
{
    if (span_equals(batch->state, SPAN("done")))
        return batch->dropped_results == 0
                   ? POLL_DONE
                   : fail(error, EX_CHECK_FAILED,
                          "batch %s is done, but %" PRId64 " results were dropped: over 64 MiB of "
                          "them lay unread. Have the jobs write large results to files",
                          wait->id, batch->dropped_results);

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
                      batch->failed, wait->id, wait->id);
    bool is_unknown = batch->lost > 0 && batch->done + batch->lost == batch->total;
    error_set(error, is_unknown ? EX_TEMPFAIL : EX_CHECK_FAILED, "batch %s %s: %s", wait->id,
              span_equals(batch->state, SPAN("cancelled")) ? "was cancelled" : "failed",
              buffer_text(&text));
    buffer_free(&text);
    return POLL_FAILED;
}

/*
 * The age of the sender's last touch proves nothing: Redis may have been away before we came, or
 * its clock may have stepped. So we go by the silence that we have seen ourselves.
 */
static bool is_abandoned(const struct flow_wait *wait, const struct batch_status *batch)
{
    return batch->ended_ms < 0 && batch->pending == 0 && wait->quiet_ms >= BATCH_SILENCE_MS;
}

/* A gap between two answers may have been a stall of Redis, which kept the sender out as well. */
static void note_answer(struct flow_wait *wait, int64_t version)
{
    int64_t now_ms = monotonic_ms();

    if (version == wait->version)
        wait->quiet_ms += smaller(now_ms - wait->answered_ms, LEASE_WATCH_INTERVAL_MS);
    else
        wait->quiet_ms = 0;
    wait->answered_ms = now_ms;
}

/* At its present pace, a batch may end before the usual pause does. */
static void expect_end(struct flow_wait *wait, int64_t pending)
{
    int64_t now_ms = monotonic_ms();

    if (pending < wait->pending) {
        int64_t left_ms = pending * (now_ms - wait->polled_ms) / (wait->pending - pending);
        wait->next_poll_ms = smaller(wait->next_poll_ms, now_ms + 1 + left_ms);
    }
    wait->pending = pending;
    wait->polled_ms = now_ms;
}

static enum poll_result handle_batch_update(struct flow_wait *wait, const struct flow_news *news,
                                            struct error *error)
{
    if (news->result_count > 0) {
        flow_wait_hide_progress(wait);
        for (size_t i = 0; i < news->result_count; i++)
            if (print_result(flow_news_result(news, i), false, error) == POLL_FAILED)
                error_report(error);
        /* Redis keeps them until it is told that they were read. */
        if (output_check(error) < 0)
            return stop_waiting(wait, error);
        wait->next_poll_ms = 0;
    }
    wait->last_printed = news->last_result;
    if (span_equals(news->batch.state, SPAN("running")))
        expect_end(wait, news->batch.pending);

    /* One more poll after the last results tells Redis that they were read. */
    bool has_ended = news->batch.ended_ms >= 0 && news->result_count == 0;
    show_progress(wait, &news->batch, has_ended);
    if (news->result_count == 0 && is_abandoned(wait, &news->batch))
        return fail(error, EX_TEMPFAIL,
                    "batch %s has no job left, but its dispatch fell silent before the input "
                    "ended, after %" PRId64 " jobs. If that was killed, `queue-ctl cancel %s` "
                    "ends the batch",
                    wait->id, news->batch.total, wait->id);
    return has_ended ? batch_outcome(wait, &news->batch, error) : POLL_AGAIN;
}

static void note_stall_reason(struct flow_wait *wait)
{
    char *stall_reason =
        wait->shows_progress && !wait->has_reported_stall ? stall_reason_of(wait->queue) : NULL;
    struct error note;

    if (!stall_reason)
        return;
    flow_wait_hide_progress(wait);
    error_set(&note, EX_OK, "still waiting: %s", stall_reason);
    error_report(&note);
    wait->has_reported_stall = true;
    free(stall_reason);
}

static void search_if_silent(struct flow_wait *wait, int64_t version)
{
    int64_t now_ms = monotonic_ms();
    struct error ignored; /* the next poll fails too, and reports it */

    if (wait->quiet_ms >= SEARCH_INTERVAL_MS && now_ms >= wait->next_search_ms) {
        flow_give_up_if_gone(wait->queue, wait->id, version, &ignored);
        wait->next_search_ms =
            now_ms + SEARCH_INTERVAL_MS + SEARCH_COST_FACTOR * (monotonic_ms() - now_ms);
        note_stall_reason(wait);
    }
}

static enum poll_result handle_update(struct flow_wait *wait, const struct flow_news *news,
                                      struct error *error)
{
    if (!news->is_known)
        return fail(error, EX_CHECK_FAILED,
                    "nothing is known of %s any more: it has expired, or Redis has lost its data",
                    wait->id);
    if (!wait->version)
        wait->ended_at_start = news->batch.total - news->batch.pending;
    note_answer(wait, news->version);
    wait->version = news->version;

    bool is_pending = span_equals(news->job.ending, SPAN("pending"));
    enum poll_result outcome = news->is_batch ? handle_batch_update(wait, news, error)
                               : is_pending   ? POLL_AGAIN
                                              : print_result(news->job, true, error);
    if (is_pending || news->batch.pending > 0)
        search_if_silent(wait, news->version);
    return outcome;
}

int64_t flow_wait_pause_ms(int64_t waited_ms)
{
    return 1 + smaller(waited_ms / PAUSE_DIVISOR, MAX_PAUSE_MS);
}

static enum poll_result poll_once(struct flow_wait *wait, struct error *error)
{
    int64_t now_ms = monotonic_ms();
    struct flow_news news;

    if (!wait->started_ms)
        wait->started_ms = now_ms;
    wait->next_poll_ms = now_ms + flow_wait_pause_ms(now_ms - wait->started_ms);

    bool was_in_outage = wait->is_in_outage;
    wait->is_in_outage = flow_poll(wait->queue, wait->id, wait->last_printed, &news, error) < 0;
    if (wait->is_in_outage) {
        wait->next_poll_ms = now_ms + MAX_PAUSE_MS;
        wait->quiet_ms = 0;
        wait->answered_ms = monotonic_ms();
        if (!was_in_outage) {
            flow_wait_hide_progress(wait);
            error_prefix(error, "still waiting");
            error_report(error);
        }
        return POLL_AGAIN;
    }

    enum poll_result outcome = handle_update(wait, &news, error);
    flow_news_free(&news);
    return outcome;
}

void flow_wait_poll(struct flow_wait *wait)
{
    struct error ignored; /* flow_wait_until_end will meet it again */

    if (monotonic_ms() >= wait->next_poll_ms && poll_once(wait, &ignored) != POLL_AGAIN)
        wait->next_poll_ms = NEVER;
}

static int time_out(struct flow_wait *wait, int64_t timeout_ms, struct error *error)
{
    char *stall_reason = wait->is_in_outage ? NULL : stall_reason_of(wait->queue);

    error_set(error, EX_TEMPFAIL, "not finished after %s%s%s", duration_text(timeout_ms).text,
              stall_reason ? ", and " : "", stall_reason ? stall_reason : "");
    free(stall_reason);
    return stop_waiting(wait, error);
}

int flow_wait_until_end(struct flow_wait *wait, int64_t timeout_ms, struct error *error)
{
    int64_t deadline_ms = timeout_ms > 0 ? monotonic_ms() + timeout_ms : NEVER;
    enum poll_result outcome;

    interruption_catch();
    while ((outcome = poll_once(wait, error)) == POLL_AGAIN) {
        if (monotonic_ms() >= deadline_ms)
            return time_out(wait, timeout_ms, error);
        int64_t pause_ms = smaller(wait->next_poll_ms, deadline_ms) - monotonic_ms();
        if (pause_ms > 0)
            poll(NULL, 0, (int)pause_ms);
        if (interruption_is_pending()) {
            interruption_fail(error);
            return stop_waiting(wait, error);
        }
    }
    flow_wait_hide_progress(wait);
    return outcome == POLL_DONE ? output_check(error) : -1;
}
