#include "ctl/serve/backend.h"

#include "base/clock.h"
#include "core/laravel/release.h"
#include "core/startup/location.h"
#include "core/store/queue/queues.h"
#include "core/store/queue/spelling.h"
#include "proto/keys.h"

#include <stdlib.h>

enum {
    TIMEOUT_MS = 2000,
    MIN_PAUSE_MS = 1000,
    MAX_PAUSE_MS = 5 * 60 * 1000,
    /* A search for queues passes every key, so it gets about 1% of Redis's time. */
    PAUSE_PER_SCAN_STEP_MS = 200,
    MAX_DEFERRED_CALLS = 64,
};

struct deferred_call {
    deferred_function *body;
    char *queue;
    char *id;
};

enum backend_state {
    BACKEND_DOWN,      /* requests fail at once with `outage` */
    BACKEND_RECOVERED, /* Redis answers, but `for_requests` has yet to connect */
    BACKEND_UP,
};

struct backend {
    struct event_base *server_base;
    struct event_base *request_base;
    struct store *for_requests;
    struct store *for_background;
    enum backend_state state;
    struct error outage;
    char **queues;
    const char *fixed_queues; /* the value of --queue, or NULL */
    struct app_failed_counts app_failed_counts;
    struct timer *pause;                                     /* until the next refresh */
    struct deferred_call deferred_calls[MAX_DEFERRED_CALLS]; /* a ring */
    size_t deferred_count;
    size_t finished_count;
};

/* The timer is there only to make the loop return. */
static void end_pause(UNUSED void *owner)
{
}

struct backend *backend_new(const struct invocation *call, struct error *error)
{
    struct location location;

    release_find_link(call->line);
    if (location_resolve(call->line, &location, error) < 0)
        return NULL;

    struct backend *backend = allocate(1, sizeof *backend);
    backend->server_base = call->base;
    backend->request_base = loop_new();
    backend->pause = timer_new(call->base, end_pause, NULL);
    backend->fixed_queues = call->queues;
    backend->queues =
        call->queues ? queue_names_split(call->queues, &(size_t){0}) : allocate(1, sizeof(char *));
    backend->state = BACKEND_DOWN;
    error_set(&backend->outage, EX_UNAVAILABLE, "still looking for queues");
    backend->for_requests = location_new_store(&location, backend->request_base, TIMEOUT_MS, error);
    if (backend->for_requests)
        backend->for_background = location_new_store(&location, call->base, TIMEOUT_MS, error);
    location_free(&location);
    if (backend->for_requests && backend->for_background) {
        backend->for_requests->choose_spelling = backend->for_background->choose_spelling =
            spelling_follow_jobs;
        return backend;
    }
    backend_free(backend);
    return NULL;
}

void backend_free(struct backend *backend)
{
    if (!backend)
        return;
    store_free(backend->for_requests);
    store_free(backend->for_background);
    event_base_free(backend->request_base);
    timer_free(backend->pause);
    texts_free(backend->queues);
    json_decref(backend->app_failed_counts.rows);
    free(backend);
}

static void begin_outage(struct backend *backend, const struct error *error)
{
    backend->state = BACKEND_DOWN;
    backend->outage = *error;
    timer_start(backend->pause, MIN_PAUSE_MS);
}

static int check(struct backend *backend, struct error *error)
{
    if (backend->state == BACKEND_DOWN &&
        redis_connect_and_wait(backend->for_background->redis, error) < 0)
        return -1;
    if (backend->fixed_queues)
        return 0;

    char **queues = queues_find(backend->for_background, error);
    if (!queues)
        return -1;
    texts_free(backend->queues);
    backend->queues =
        app_failed_counts_add_queues(&backend->app_failed_counts, backend->for_background, queues);
    return 0;
}

void backend_refresh(struct backend *backend)
{
    const struct redis *redis = backend->for_background->redis;
    int64_t earlier_steps = redis_scan_steps(redis);
    struct error error;

    if (check(backend, &error) < 0) {
        if (strcmp(error.message, backend->outage.message) != 0)
            error_report(&error);
        begin_outage(backend, &error);
        return;
    }
    if (backend->state == BACKEND_DOWN)
        backend->state = BACKEND_RECOVERED;
    backend->outage = (struct error){0};

    /* Steps are counted, not time, or one slow reply would hide new queues for minutes. */
    int64_t pause_ms = (redis_scan_steps(redis) - earlier_steps) * PAUSE_PER_SCAN_STEP_MS;
    timer_start(backend->pause, smaller(larger(pause_ms, MIN_PAUSE_MS), MAX_PAUSE_MS));
}

int backend_defer(struct backend *backend, deferred_function *body, const char *queue,
                  const char *id, struct error *error)
{
    if (backend->deferred_count - backend->finished_count == MAX_DEFERRED_CALLS)
        return fail(error, EX_TEMPFAIL, "too much is under way already: try again shortly");
    backend->deferred_calls[backend->deferred_count++ % MAX_DEFERRED_CALLS] =
        (struct deferred_call){body, text_copy(queue), text_copy(id)};
    return 0;
}

static void run_deferred_call(struct backend *backend)
{
    struct deferred_call *call =
        &backend->deferred_calls[backend->finished_count % MAX_DEFERRED_CALLS];
    struct store_queue *queue = store_queue_new(backend->for_background, call->queue);
    struct error error;

    if (call->body(queue, call->id, &error) < 0)
        error_report(&error);
    store_queue_free(queue);
    free(call->queue);
    free(call->id);
    backend->finished_count++;
}

void backend_run(struct backend *backend, const bool *flag)
{
    while (!*flag || backend->finished_count < backend->deferred_count) {
        if (backend->finished_count < backend->deferred_count)
            run_deferred_call(backend);
        else if (timer_is_running(backend->pause))
            event_base_loop(backend->server_base, EVLOOP_ONCE);
        else
            backend_refresh(backend);
    }
}

struct store *backend_store(struct backend *backend, struct error *error)
{
    if (backend->state == BACKEND_DOWN) {
        *error = backend->outage;
        return NULL;
    }

    /* This loop has not run since the last request, so it has yet to see a closed connection. */
    event_base_loop(backend->request_base, EVLOOP_NONBLOCK);
    if (backend->state == BACKEND_RECOVERED &&
        redis_connect_and_wait(backend->for_requests->redis, error) < 0)
        return NULL;
    backend->state = BACKEND_UP;
    return backend->for_requests;
}

void backend_wait(const struct backend *backend, const bool *flag)
{
    loop_run_until(backend->request_base, flag);
}

void backend_note_failure(struct backend *backend, int64_t waited_ms, const struct error *error)
{
    if (waited_ms >= TIMEOUT_MS)
        begin_outage(backend, error);
}

char *const *backend_queues(const struct backend *backend)
{
    return backend->queues;
}

const struct app_failed_counts *backend_app_counts(struct backend *backend)
{
    app_failed_counts_refresh(&backend->app_failed_counts, backend->for_requests);
    return &backend->app_failed_counts;
}

bool backend_shows_queue(const struct backend *backend, struct span name)
{
    struct key_space space = store_key_space(backend->for_background);

    return !backend->fixed_queues || queue_is_listed(&space, span_of(backend->fixed_queues), name);
}
