#include "ctl/serve/backend.h"

#include "base/clock.h"
#include "core/laravel/release.h"
#include "core/loop/turns.h"
#include "core/report/overview.h"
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
    MAX_BACKGROUND_CALLS = 256,
};

struct background_call {
    store_user *body;
    void *owner;
};

/* A request in backend_wait_serving. It cannot go on until those that began meanwhile have ended.
 */
struct long_wait {
    const bool *flag;
    const struct long_wait *outer;
};

struct deferred_call {
    struct backend *backend;
    deferred_function *body;
    char *queue;
    char *id;
    SLIST_ENTRY(deferred_call) next;
};

enum backend_state {
    BACKEND_DOWN,      /* requests fail at once with `outage` */
    BACKEND_RECOVERED, /* Redis answers, but `for_requests` has yet to connect */
    BACKEND_UP,
};

struct backend {
    struct event_base *base;
    struct location location;
    struct store *for_requests;
    struct store *for_background;
    enum backend_state state;
    struct error outage;
    char **queues;
    const char *fixed_queues; /* the value of --queue, or NULL */
    struct app_store *app_store;
    struct timer *pause;                                /* until the next refresh */
    struct background_call calls[MAX_BACKGROUND_CALLS]; /* a ring */
    size_t call_count;
    size_t finished_count;
    SLIST_HEAD(, deferred_call) postponed; /* until Redis is back */
    bool has_work;                         /* a refresh is due, or a call waits */
    const bool *is_stopping;
    backend_server *serve;
    void *server;
    bool is_serving;                   /* a request runs, and is not in a long wait */
    const struct long_wait *innermost; /* or NULL */
};

static void end_pause(void *owner)
{
    ((struct backend *)owner)->has_work = true;
}

static void wait_for_app(void *backend, const bool *flag)
{
    backend_wait_serving(backend, flag);
}

struct backend *backend_new(const struct invocation *call, struct error *error)
{
    struct location location;

    release_find_link(call->line);
    if (location_resolve(call->line, &location, error) < 0)
        return NULL;

    struct backend *backend = allocate(1, sizeof *backend);
    backend->base = call->base;
    backend->location = location;
    backend->pause = timer_new(call->base, end_pause, backend);
    backend->fixed_queues = call->queues;
    backend->queues =
        call->queues ? queue_names_split(call->queues, &(size_t){0}) : allocate(1, sizeof(char *));
    backend->state = BACKEND_DOWN;
    error_set(&backend->outage, EX_UNAVAILABLE, "still looking for queues");
    backend->for_requests = backend_new_store(backend, TIMEOUT_MS, error);
    if (backend->for_requests)
        backend->for_background = backend_new_store(backend, TIMEOUT_MS, error);
    if (backend->for_requests && backend->for_background) {
        backend->for_requests->choose_spelling = backend->for_background->choose_spelling =
            spelling_follow_jobs;
        if (backend->for_requests->app)
            backend->app_store =
                app_store_new(&(struct laravel_loop){call->base, wait_for_app, backend},
                              backend->for_requests->app);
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
    location_free(&backend->location);
    timer_free(backend->pause);
    texts_free(backend->queues);
    app_store_free(backend->app_store);
    free(backend);
}

struct event_base *backend_loop(const struct backend *backend)
{
    return backend->base;
}

struct store *backend_new_store(const struct backend *backend, int64_t timeout_ms,
                                struct error *error)
{
    return location_new_store(&backend->location, backend->base, timeout_ms, error);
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
    if (!queues || overview_add_served_queues(backend->for_background, &queues, error) < 0) {
        texts_free(queues);
        return -1;
    }
    texts_free(backend->queues);
    backend->queues = queues;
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

int backend_call_later(struct backend *backend, store_user *body, void *owner, struct error *error)
{
    if (backend->call_count - backend->finished_count == MAX_BACKGROUND_CALLS)
        return fail(error, EX_UNAVAILABLE, "too much is under way already: try again shortly");
    backend->calls[backend->call_count++ % MAX_BACKGROUND_CALLS] =
        (struct background_call){body, owner};
    backend->has_work = true;
    return 0;
}

static void free_deferred_call(struct deferred_call *call)
{
    free(call->queue);
    free(call->id);
    free(call);
}

/* Its reply has promised it, so a call that Redis does not answer waits for its next turn. */
static void run_deferred_call(void *owner, struct store *store, const struct error *outage)
{
    struct deferred_call *call = owner;
    struct backend *backend = call->backend;
    struct store_queue *queue = outage ? NULL : store_queue_new(store, call->queue);
    struct error error = outage ? *outage : (struct error){0};
    bool has_failed = outage || call->body(queue, call->id, &error) < 0;
    bool is_unanswered = has_failed && (outage || error.status == EX_TEMPFAIL);

    store_queue_free(queue);
    if (is_unanswered && !*backend->is_stopping) {
        if (!outage)
            begin_outage(backend, &error);
        SLIST_INSERT_HEAD(&backend->postponed, call, next);
        return;
    }
    if (has_failed)
        error_report(&error);
    free_deferred_call(call);
}

/* As the server stops they get a last turn, which frees them. */
static void resume_postponed(struct backend *backend)
{
    struct deferred_call *call;

    while ((backend->state != BACKEND_DOWN || *backend->is_stopping) &&
           (call = SLIST_FIRST(&backend->postponed)) &&
           backend_call_later(backend, run_deferred_call, call, &(struct error){0}) == 0)
        SLIST_REMOVE_HEAD(&backend->postponed, next);
}

int backend_defer(struct backend *backend, deferred_function *body, const char *queue,
                  const char *id, struct error *error)
{
    struct deferred_call *call = allocate(1, sizeof *call);

    *call = (struct deferred_call){backend, body, text_copy(queue), .id = text_copy(id)};
    if (backend_call_later(backend, run_deferred_call, call, error) == 0)
        return 0;
    free_deferred_call(call);
    return -1;
}

static void run_background_call(struct backend *backend)
{
    struct background_call call = backend->calls[backend->finished_count % MAX_BACKGROUND_CALLS];

    /* A stream of calls must not put off the check that ends an outage. */
    if (backend->state == BACKEND_DOWN && !timer_is_running(backend->pause))
        backend_refresh(backend);

    struct error outage = backend->outage;
    call.body(call.owner, backend->for_background, backend->state == BACKEND_DOWN ? &outage : NULL);
    backend->finished_count++;
}

/* No request begins above one whose wait is over, or a stream of them would keep it waiting. */
static bool may_serve(const struct backend *backend)
{
    for (const struct long_wait *wait = backend->innermost; wait; wait = wait->outer)
        if (*wait->flag)
            return false;
    return !backend->is_serving;
}

static void after_turn(void *owner)
{
    struct backend *backend = owner;

    backend->has_work |= *backend->is_stopping;
    if (!may_serve(backend))
        return;
    backend->is_serving = true;
    backend->serve(backend->server);
    backend->is_serving = false;
}

void backend_run(struct backend *backend, backend_server *serve, void *owner, const bool *flag)
{
    backend->serve = serve;
    backend->server = owner;
    backend->is_stopping = flag;
    loop_after_each_turn(after_turn, backend);
    while (!*flag || backend->finished_count < backend->call_count) {
        backend->has_work = false;
        if (backend->finished_count < backend->call_count)
            run_background_call(backend);
        else if (timer_is_running(backend->pause))
            loop_run_until(backend->base, &backend->has_work);
        else
            backend_refresh(backend);
        resume_postponed(backend);
    }
    loop_after_each_turn(NULL, NULL);
}

struct store *backend_store(struct backend *backend, struct error *error)
{
    if (backend->state == BACKEND_DOWN) {
        *error = backend->outage;
        return NULL;
    }
    if (backend->state == BACKEND_RECOVERED &&
        redis_connect_and_wait(backend->for_requests->redis, error) < 0)
        return NULL;
    backend->state = BACKEND_UP;
    return backend->for_requests;
}

void backend_wait(const struct backend *backend, const bool *flag)
{
    loop_run_until(backend->base, flag);
}

void backend_wait_serving(struct backend *backend, const bool *flag)
{
    struct long_wait wait = {flag, backend->innermost};

    backend->innermost = &wait;
    backend->is_serving = false;
    after_turn(backend); /* for a request that came while this one ran */
    loop_run_until(backend->base, flag);
    backend->is_serving = true;
    backend->innermost = wait.outer;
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

struct app_store *backend_app_store(const struct backend *backend)
{
    return backend->app_store;
}

bool backend_shows_all(const struct backend *backend)
{
    return !backend->fixed_queues;
}

bool backend_shows_queue(const struct backend *backend, struct span name)
{
    return backend_shows_queue_of(backend, backend->for_background, name);
}

bool backend_shows_queue_of(const struct backend *backend, const struct store *store,
                            struct span name)
{
    struct key_space space = store_key_space(store);

    return !backend->fixed_queues || queue_is_listed(&space, span_of(backend->fixed_queues), name);
}
