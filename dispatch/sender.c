#include "dispatch/sender.h"

#include "base/clock.h"
#include "core/cli/table.h"

#include <stdio.h>

static void on_pushed(void *owner, const struct push_request *request, const struct error *error)
{
    struct sender *sender = owner;

    sender->state = error ? SENDER_FAILED : SENDER_IDLE;
    if (!error) {
        if (!*sender->first_id)
            memcpy(sender->first_id, push_request_ids(request).data, UUID_LENGTH);
        sender->queued_count +=
            (int64_t)(push_request_count(request) - push_request_duplicate_count(request));
        sender->duplicate_count += (int64_t)push_request_duplicate_count(request);
        sender->queued_line = sender->sent_line;
        if (sender->prints_ids)
            output_write(push_request_ids(request));
        return;
    }

    sender->failure = *error;
    if (strstr(error->message, "CLOSED"))
        error_set(&sender->failure, EX_CHECK_FAILED, "the batch was cancelled, or has expired");
    if (error->status == EX_TEMPFAIL) {
        fflush(stdout);
        fprintf(stderr, "%.*s", SPAN_ARGS(push_request_ids(request)));
        error_set(&sender->failure, EX_TEMPFAIL,
                  "%s, so the jobs whose ids stand above on stderr may or may not be queued",
                  error->message);
    }
}

static int await_reply(struct sender *sender, struct error *error)
{
    while (sender->state == SENDER_WAITING)
        event_base_loop(sender->base, EVLOOP_ONCE);
    if (sender->state == SENDER_FAILED)
        *error = sender->failure;
    return sender->state == SENDER_FAILED ? -1 : 0;
}

static int send_request(struct sender *sender, struct error *error)
{
    /* Notices now, while nothing can be in doubt, if Redis closed an idle connection. */
    if (sender->state != SENDER_WAITING)
        event_base_loop(sender->base, EVLOOP_NONBLOCK);
    if (await_reply(sender, error) < 0)
        return -1;

    sender->state = SENDER_WAITING;
    sender->sent_line = sender->filling_line;
    push_request_send(sender->filling, on_pushed, sender);
    sender->filling = NULL;
    event_base_loop(sender->base, EVLOOP_NONBLOCK);
    return 0;
}

int sender_make_envelope(struct sender *sender, const struct job_options *options,
                         struct error *error)
{
    envelope_free(&sender->envelope);
    return job_options_make_envelope(options, sender->job, sender->started_unix_ms,
                                     &sender->envelope, error);
}

int sender_add(struct sender *sender, struct span data, int64_t line, struct error *error)
{
    if (!sender->filling) {
        sender->filling = push_request_new(sender->queue, sender->options);
        sender->filling_since_ms = monotonic_ms();
        if (sender->options->batch)
            push_request_number_from(sender->filling, sender->added_count);
    }
    if (push_request_add(sender->filling, &sender->envelope, data, error) < 0)
        return -1;
    sender->filling_line = line;
    sender->added_count++;
    return push_request_is_full(sender->filling) ? send_request(sender, error) : 0;
}

int sender_flush(struct sender *sender, struct error *error)
{
    if (sender->filling && push_request_count(sender->filling) > 0 &&
        send_request(sender, error) < 0)
        return -1;
    int status = await_reply(sender, error);
    fflush(stdout);
    return status;
}

void sender_free(struct sender *sender)
{
    push_request_free(sender->filling);
    envelope_free(&sender->envelope);
}
