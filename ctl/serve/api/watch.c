#include "ctl/serve/api/watch.h"

#include "base/clock.h"
#include "core/report/flow_wait.h"
#include "ctl/serve/api/job_target.h"

#include <stdlib.h>

enum {
    MAX_WAITING = 768, /* which leaves connections for pushes */
    /* The reading of the fleet may stand behind long work, and then an older one must do. */
    PROGRESS_TIMEOUT_MS = 250,
    PROGRESS_PAUSE_MS = 2,
};

struct watch {
    struct watcher *watcher;
    struct evhttp_request *request;
    struct job_target target;
    struct store_queue *queue; /* NULL until the store has connected */
    struct timer *timer;
    bool is_waiting;
    int64_t started_ms;
    redisReply *place; /* while it waits for the job's progress, until the next */
    int64_t progress_deadline_ms;
};

static void watch_free(struct watch *watch)
{
    watch->watcher->waiting_count -= watch->is_waiting;
    freeReplyObject(watch->place);
    timer_free(watch->timer);
    store_queue_free(watch->queue);
    free(watch->target.queue);
    free(watch);
}

static void reply(struct watch *watch, json_t *view)
{
    service_reply(watch->watcher->service, watch->request, HTTP_OK, view);
    watch_free(watch);
}

static void refuse(struct watch *watch, struct error error)
{
    /* A read leaves nothing in doubt. */
    if (error.status == EX_TEMPFAIL)
        error.status = EX_UNAVAILABLE;
    service_fail(watch->watcher->service, watch->request, &error, NULL);
    watch_free(watch);
}

/* Sets the timer for the next poll, unless the wait is over. */
static bool wait_on(struct watch *watch, bool is_in_outage)
{
    int64_t waited_ms = monotonic_ms() - watch->started_ms;
    int64_t left_ms = watch->target.wait_ms - waited_ms;

    if (left_ms <= 0 || watch->watcher->service->has_stopped || http_has_hung_up(watch->request))
        return false;
    timer_start(watch->timer,
                smaller(flow_wait_pause_ms(is_in_outage ? NEVER : waited_ms), left_ms));
    return true;
}

static void note_outage(struct watch *watch, const struct error *error)
{
    if (!wait_on(watch, true))
        refuse(watch, *error);
}

static void ask(struct watch *watch, struct redis_request *request, redis_callback *callback)
{
    request->may_be_overtaken = true;
    redis_send(watch->queue->store->redis, request, callback, watch);
}

static void report_place(struct watch *watch)
{
    struct flow_place found = flow_place_read(watch->place);
    bool is_running = found.place == KEY_RESERVED;
    json_t *progress = NULL;

    if (is_running || found.may_be_running) {
        if (!progress_is_fresh(&watch->watcher->progress) &&
            monotonic_ms() < watch->progress_deadline_ms) {
            timer_start(watch->timer, PROGRESS_PAUSE_MS);
            return;
        }
        progress = progress_of(&watch->watcher->progress, found.job_id);
    }

    json_t *view = job_target_view(&watch->target, watch->queue,
                                   is_running || progress       ? SPAN("running")
                                   : found.place == KEY_DELAYED ? SPAN("delayed")
                                                                : SPAN("ready"));
    json_object_update(view, progress);
    reply(watch, view);
}

static void on_place(void *owner, struct redis_result *result)
{
    struct watch *watch = owner;
    struct error error;

    if (redis_result_check(result, &error) < 0) {
        refuse(watch, error);
    } else if (flow_place_read(result->reply).place == KEY_NONE) {
        timer_start_soon(watch->timer); /* it has just ended */
    } else {
        watch->place = result->reply;
        result->reply = NULL;
        watch->progress_deadline_ms = monotonic_ms() + PROGRESS_TIMEOUT_MS;
        report_place(watch);
    }
}

static void on_news(void *owner, struct redis_result *result)
{
    struct watch *watch = owner;
    struct error error;

    if (redis_result_check(result, &error) < 0) {
        note_outage(watch, &error);
        return;
    }

    struct flow_news news = flow_news_read(result->reply, watch->target.id);
    if (!news.is_known) {
        job_target_fail_unknown(&error);
        refuse(watch, error);
    } else if (!span_equals(news.job.ending, SPAN("pending"))) {
        reply(watch, job_target_view_end(&watch->target, watch->queue, news.job));
    } else if (!wait_on(watch, false)) {
        ask(watch, flow_place_request(watch->queue, watch->target.id), on_place);
    }
}

static void poll_job(void *owner, struct store *store, const struct error *outage)
{
    struct watch *watch = owner;
    struct error error;

    if (outage) {
        note_outage(watch, outage);
        return;
    }
    if (!watch->queue)
        watch->queue = service_queue(watch->watcher->service, store, watch->target.queue, &error);
    if (watch->queue)
        ask(watch, flow_poll_request(watch->queue, watch->target.id, 0), on_news);
    else
        refuse(watch, error);
}

static void go_on(void *owner)
{
    struct watch *watch = owner;

    if (watch->place)
        report_place(watch);
    else
        service_connect(watch->watcher->service, FOR_READS, poll_job, watch);
}

static int begin(struct watch *watch, struct span id, struct error *error)
{
    if (job_target_read(watch->request, id, &watch->target, error) < 0)
        return -1;
    if (watch->target.wait_ms > 0 && watch->watcher->waiting_count == MAX_WAITING)
        return fail(error, EX_UNAVAILABLE, "%d requests wait already: ask without \"wait\"",
                    MAX_WAITING);
    watch->is_waiting = watch->target.wait_ms > 0;
    watch->watcher->waiting_count += watch->is_waiting;
    return 0;
}

void watcher_answer(struct watcher *watcher, struct evhttp_request *request, struct span id)
{
    struct watch *watch = allocate(1, sizeof *watch);
    struct error error;

    watch->watcher = watcher;
    watch->request = request;
    watch->timer = timer_new(backend_loop(watcher->service->backend), go_on, watch);
    watch->started_ms = monotonic_ms();
    if (begin(watch, id, &error) == 0)
        go_on(watch);
    else
        refuse(watch, error);
}
