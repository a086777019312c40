#include "ctl/serve/api/cancel.h"

#include "core/report/app_cancelled.h"
#include "core/store/queue/jobs/cancel.h"
#include "ctl/serve/api/job_target.h"

#include <stdlib.h>

enum {
    MAX_SEARCHES = 3
};

struct cancel_request {
    struct service *service;
    struct evhttp_request *request;
    struct job_target target;
};

static void cancel_request_free(struct cancel_request *call)
{
    free(call->target.queue);
    free(call);
}

/* Replies and returns 1 if the job has ended. Else it gives the version of its pending result. */
static int answer_if_ended(const struct cancel_request *call, const struct store_queue *queue,
                           int64_t *version, struct error *error)
{
    struct flow_news news;

    if (flow_poll(queue, call->target.id, FLOW_NO_RESULTS, &news, error) < 0) {
        error->status = EX_UNAVAILABLE;
        return -1;
    }

    struct span ending = news.job.ending;
    int status =
        !news.is_known ? job_target_fail_unknown(error) : !span_equals(ending, SPAN("pending"));
    if (status == 1 && span_equals(ending, SPAN("cancelled")))
        service_reply(call->service, call->request, HTTP_OK,
                      job_target_view(&call->target, queue, ending));
    else if (status == 1)
        service_reply(call->service, call->request, HTTP_CONFLICT,
                      JSON_OBJECT_OF({"error", json_c_text("the job has ended already")},
                                     {"state", json_text(ending)}));
    *version = news.version;
    flow_news_free(&news);
    return status;
}

/* Replies unless it fails. */
static int cancel_in(const struct cancel_request *call, const struct store_queue *queue,
                     struct error *error)
{
    struct cancellation job = {.id = span_of(call->target.id)};
    int64_t version;

    for (int searches = 0; searches < MAX_SEARCHES; searches++) {
        int status = answer_if_ended(call, queue, &version, error);
        if (status != 0)
            return status < 0 ? -1 : 0;

        struct app_cancelled cancelled;
        app_cancelled_begin(&cancelled, queue->store);
        status = cancel_jobs(queue, &job, 1, &cancelled.listener, error);
        status = app_cancelled_finish(&cancelled, status, error);
        if (job.result != CANCELLED_NOTHING) {
            service_reply(
                call->service, call->request, HTTP_OK,
                JSON_SET(job_target_view(&call->target, queue, SPAN("cancelled")),
                         {"runs_on", job.result == CANCELLED_ELSEWHERE ? json_true() : NULL}));
            return 0;
        }
        /* It has just ended, or a stock worker has taken it. */
        if (status < 0 || flow_give_up_if_gone(queue, call->target.id, version, error) < 0)
            return -1;
    }
    return fail(error, EX_UNAVAILABLE, "the job moves too fast to be found: try again");
}

static void cancel(void *owner, struct store *store, const struct error *outage)
{
    struct cancel_request *call = owner;
    struct error error;
    struct store_queue *queue = NULL;

    if (outage)
        error_set(&error, EX_UNAVAILABLE, "%s", outage->message);
    else
        queue = service_queue(call->service, store, call->target.queue, &error);
    if (!queue || cancel_in(call, queue, &error) < 0)
        service_fail(call->service, call->request, &error, NULL);
    store_queue_free(queue);
    cancel_request_free(call);
}

void cancel_answer(struct service *service, struct evhttp_request *request, struct span id)
{
    struct cancel_request *call = allocate(1, sizeof *call);
    struct error error;

    call->service = service;
    call->request = request;
    if (job_target_read(request, id, &call->target, &error) == 0 &&
        backend_call_later(service->backend, cancel, call, &error) == 0)
        return;
    service_fail(service, request, &error, NULL);
    cancel_request_free(call);
}
