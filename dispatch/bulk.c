#include "dispatch/bulk.h"

#include "base/clock.h"
#include "core/cli/interruption.h"
#include "core/store/flow/batches.h"
#include "dispatch/input.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

enum {
    MAX_FILL_MS = 10, /* how long a job may wait for others to fill its request */
    PROGRESS_INTERVAL_MS = 100,
    MAX_WAIT_MS = 1000, /* for input; a signal that comes just before a wait does not end it */
    CLOSE_RETRY_MS = 250,
    CLOSE_TIMEOUT_MS = 60000,
};

struct bulk {
    struct data_template *data_template;
    struct sender *sender;
    struct input *input;
    const struct dispatch_settings *settings;
    struct flow_wait *wait;
    int64_t started_ms;
    int64_t shown_ms;
    int64_t touched_ms;
};

static void show_progress(struct bulk *bulk)
{
    int64_t now_ms = monotonic_ms();

    if (bulk->settings->waits) {
        flow_wait_poll(bulk->wait);
        return;
    }
    if (!bulk->wait->shows_progress || now_ms - bulk->shown_ms < PROGRESS_INTERVAL_MS)
        return;

    int64_t count = bulk->sender->queued_count;
    fflush(stdout);
    fprintf(stderr, "%" PRId64 " jobs queued, %" PRId64 "/s", count,
            count * 1000 / larger(1, now_ms - bulk->started_ms));
    if (bulk->input->file_start >= 0)
        fprintf(stderr, ", %" PRId64 "%%",
                bulk->input->read_bytes * 100 / larger(1, bulk->input->file_size));
    fputs("\x1b[K\r", stderr);
    bulk->shown_ms = now_ms;
}

static void keep_batch_open(struct bulk *bulk)
{
    const struct sender *sender = bulk->sender;
    struct error ignored; /* the next push fails too, and reports it */

    if (!sender->options->batch || monotonic_ms() - bulk->touched_ms < BATCH_TOUCH_INTERVAL_MS)
        return;
    batch_touch(sender->queue, sender->options->batch, &ignored);
    bulk->touched_ms = monotonic_ms();
}

/* Reads on. If the input goes quiet, what has come so far is queued first. */
static int read_more(struct bulk *bulk, struct error *error)
{
    keep_batch_open(bulk);

    struct sender *sender = bulk->sender;
    int64_t hold_ms = sender->filling ? sender->filling_since_ms + MAX_FILL_MS - monotonic_ms() : 0;
    bool is_overdue = sender->filling && hold_ms <= 0 && bulk->input->file_start < 0;

    if (is_overdue || !input_wait(bulk->input, (int)larger(0, hold_ms))) {
        if (sender_flush(sender, error) < 0)
            return -1;
        show_progress(bulk);
        if (!interruption_is_pending() &&
            !input_wait(bulk->input, bulk->settings->waits ? PROGRESS_INTERVAL_MS : MAX_WAIT_MS))
            return 0;
    }
    show_progress(bulk);
    return interruption_is_pending() ? 0 : input_read(bulk->input, error);
}

static int take_item(struct bulk *bulk, const struct item *item, bool is_dry_run,
                     struct error *error)
{
    struct span data;

    if (data_template_make(bulk->data_template, item, &data, error) < 0)
        return -1;
    if (bulk->data_template->fills_options) {
        const struct job_options *options =
            data_template_make_options(bulk->data_template, item, error);
        if (!options || sender_make_envelope(bulk->sender, options, error) < 0)
            return -1;
    }
    return is_dry_run ? push_check_size(&bulk->sender->envelope, data, error)
                      : sender_add(bulk->sender, data, bulk->input->line, error);
}

static int take_all(struct bulk *bulk, bool is_dry_run, struct error *error)
{
    for (;;) {
        struct item item;
        enum input_status status = input_next(bulk->input, &item, error);

        if (status == INPUT_ENDED)
            return 0;
        if (status == INPUT_NEEDS_READ && interruption_is_pending())
            return interruption_fail(error);
        if (status == INPUT_ITEM && take_item(bulk, &item, is_dry_run, error) == 0)
            continue;
        if (status == INPUT_NEEDS_READ &&
            (is_dry_run ? input_read(bulk->input, error) : read_more(bulk, error)) == 0)
            continue;
        if (error->status == EX_DATAERR)
            error_prefix(error, "line %" PRId64, bulk->input->line);
        return -1;
    }
}

static void describe_queued(const struct sender *sender, struct error *error)
{
    struct error cause = *error;

    /* EX_UNAVAILABLE tells a script that it may safely send everything again. */
    if (sender->queued_count > 0)
        error_set(error, cause.status == EX_UNAVAILABLE ? EX_TEMPFAIL : cause.status,
                  "%s; the %" PRId64 " jobs up to line %" PRId64 " were queued, %s", cause.message,
                  sender->queued_count, sender->queued_line,
                  cause.status == EX_DATAERR    ? "exactly those before it"
                  : cause.status == EX_TEMPFAIL ? "and those in doubt come next"
                                                : "and no others");
    else if (cause.status != EX_TEMPFAIL)
        error_set(error, cause.status, "%s; nothing was queued", cause.message);
}

static int send_all(struct bulk *bulk, struct error *error)
{
    bulk->started_ms = bulk->touched_ms = monotonic_ms();
    int status = take_all(bulk, false, error);

    /* The lines before a bad one are queued too. */
    if (sender_flush(bulk->sender, error) < 0)
        status = -1;
    if (bulk->wait->shows_progress)
        fputs("\x1b[K", stderr);
    if (status < 0)
        describe_queued(bulk->sender, error);
    return status;
}

/* The batch's callbacks wait for this, so a complete input is retried through a short outage. */
static int close_batch(const struct sender *sender, bool is_whole, struct error *error)
{
    int64_t deadline_ms = monotonic_ms() + CLOSE_TIMEOUT_MS;

    for (int tries = 1; batch_close(sender->queue, sender->options, is_whole, error) < 0; tries++) {
        if (is_whole ? interruption_is_pending() || monotonic_ms() >= deadline_ms : tries > 1)
            return -1;
        poll(NULL, 0, CLOSE_RETRY_MS);
    }
    return 0;
}

static int send_as_batch(struct bulk *bulk, struct error *error)
{
    const struct sender *sender = bulk->sender;
    const char *id = sender->options->batch;
    struct error cause;

    if (batch_open(sender->queue, sender->options, sender->job, error) < 0) {
        error->status = EX_UNAVAILABLE;
        describe_queued(sender, error);
        return -1;
    }
    if (bulk->settings->is_batch && !bulk->settings->is_quiet) {
        puts(id);
        fflush(stdout);
    }

    bool is_whole = send_all(bulk, &cause) == 0;
    bool is_closed = close_batch(sender, is_whole, error) == 0;
    if (is_whole && is_closed)
        return 0;
    if (is_whole) {
        cause = *error;
        cause.status = EX_TEMPFAIL;
        error_prefix(&cause, "all is queued");
    }
    if (is_closed && sender->queued_count == 0 && cause.status != EX_TEMPFAIL)
        return fail(error, cause.status, "%s", cause.message);
    return fail(error, cause.status,
                is_closed ? "%s; see `queue-ctl wait %s`"
                          : "%s; the batch may be left open, which `queue-ctl cancel %s` ends",
                cause.message, id);
}

int bulk_dispatch(const struct dispatch_settings *settings, struct data_template *data_template,
                  struct sender *sender, struct flow_wait *wait, struct error *error)
{
    struct bulk bulk = {
        .data_template = data_template,
        .sender = sender,
        .input = settings->reads_csv ? input_new_csv(settings->delimiter)
                                     : input_new(settings->splits_at_nul ? '\0' : '\n'),
        .settings = settings,
        .wait = wait,
    };
    int status = 0;

    if (isatty(STDIN_FILENO) && wait->shows_progress)
        fputs("Type a line for each job, and Ctrl-D to end.\n", stderr);

    /* The first signal lets us finish the jobs in flight and say how far we got. */
    interruption_catch();
    if (bulk.input->file_start >= 0) {
        status = take_all(&bulk, true, error);
        input_rewind(bulk.input);
    }
    if (status < 0)
        describe_queued(sender, error);
    else
        status = (sender->options->batch ? send_as_batch : send_all)(&bulk, error);
    input_free(bulk.input);
    return status;
}
