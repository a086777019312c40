#include "worker/history/done_log.h"

#include "base/clock.h"
#include "base/identity.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    /* Enough to make a call's own cost small, and little enough to keep it short. */
    ENOUGH_BYTES = 128 << 10
};

static void on_recorded(void *owner, struct redis_result *result)
{
    struct done_log *log = owner;

    if (result->outcome == REDIS_ANSWERED)
        log->is_unwanted = reply_integer(result->reply) == 0;
}

static void close_chunk(struct done_log *log)
{
    if (!log->request)
        log->request = done_jobs_recording(log->queue);
    done_jobs_add_chunk(log->request, &log->chunk);
    done_chunk_clear(&log->chunk);
}

static void send_chunks(struct done_log *log)
{
    char *worker = text_format("%s:%d", identity_host(), getpid());

    done_jobs_seal(log->request, span_of(worker), monotonic_ms());
    redis_send(log->queue->store->redis, log->request, on_recorded, log);
    log->request = NULL;
    free(worker);
}

void done_log_add(struct done_log *log, const struct job *job, int64_t wait_ms)
{
    /* A little is still sent, for the reply to tell when the history is wanted again. */
    if (log->is_unwanted && log->request)
        return;

    struct done_times times = {
        .ended_ms = job->duration_ms >= 0 ? job->started_ms + job->duration_ms : monotonic_ms(),
        .run_ms = job->duration_ms,
        .wait_ms = wait_ms,
        .attempts = job->attempt,
    };
    while (
        !done_chunk_add(&log->chunk, job->id, job->name, span_of(job->group), &job->payload, times))
        close_chunk(log);
    if (log->request && log->request->arguments.size >= ENOUGH_BYTES) {
        log->request->may_be_overtaken = true;
        send_chunks(log);
    }
}

void done_log_flush(struct done_log *log)
{
    if (log->chunk.text.size > 0)
        close_chunk(log);
    if (log->request)
        send_chunks(log);
}

void done_log_free(struct done_log *log)
{
    done_chunk_free(&log->chunk);
    redis_request_free(log->request);
}
