#include "worker/lease/erasure.h"

#include "core/store/queue/jobs/job_keys.h"

#include <stdlib.h>

struct erasure {
    struct queue_leases *leases;
    struct redis_request *request;
    bool has_failed;
    LIST_ENTRY(erasure) entry;
};

static void erasure_free(struct erasure *erasure)
{
    LIST_REMOVE(erasure, entry);
    redis_request_free(erasure->request);
    free(erasure);
}

static void on_reply(void *owner, struct redis_result *result)
{
    struct erasure *erasure = owner;

    erasure->has_failed = !leases_end_call(erasure->leases, result);
    if (!erasure->has_failed)
        erasure_free(erasure);
}

static void send_copy(struct erasure *erasure)
{
    erasure->has_failed = false;
    leases_send(erasure->leases, redis_request_copy(erasure->request), on_reply, erasure);
}

void erasure_send(struct queue_leases *leases, const struct job_list *jobs)
{
    struct redis_request *request = NULL;
    const struct job *job;

    TAILQ_FOREACH (job, jobs, queued)
        if (job->attempt != 1)
            job_keys_delete_attempts(&request, leases->hold.queue, job->id);
    if (!request)
        return;

    struct erasure *erasure = allocate(1, sizeof *erasure);
    *erasure = (struct erasure){.leases = leases, .request = request};
    LIST_INSERT_HEAD(&leases->erasures, erasure, entry);
    send_copy(erasure);
}

void erasures_resend(struct queue_leases *leases)
{
    struct erasure *erasure;

    LIST_FOREACH (erasure, &leases->erasures, entry)
        if (erasure->has_failed)
            send_copy(erasure);
}

void erasures_free(struct queue_leases *leases)
{
    for (struct erasure *erasure, *next = LIST_FIRST(&leases->erasures); (erasure = next);) {
        next = LIST_NEXT(erasure, entry);
        erasure_free(erasure);
    }
}
