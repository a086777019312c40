#include "schedule/laravel/php_pool.h"

#include "base/clock.h"
#include "core/daemon/log.h"
#include "core/laravel/ask.h"
#include "core/laravel/release.h"
#include "proto/handler/kept_output.h"

#include <stdlib.h>

enum {
    BOOT_TIMEOUT_MS = 60000,
    MAX_PHPS = 8,
    /* Most events take less, and to start another PHP takes about as long. */
    MAX_WAIT_MS = 500,
    /* Long enough to learn from Redis whether a run must be caught up. */
    FIRST_USE_MS = 2000,
};

enum php_state {
    PHP_NONE,
    PHP_BOOTING,
    PHP_IDLE,
    PHP_BUSY,
    PHP_STOPPING,
};

struct php {
    struct php_pool *pool;
    enum php_state state;
    struct child *child;
    struct php_request *request; /* while it is busy or stopping */
    struct kept_output boot_output;
    int64_t boot_deadline_ms;
};

struct php_request {
    struct php_pool *pool;
    json_t *message;
    bool is_in_order;
    bool is_stopped;
    int64_t since_ms;
    struct php *php; /* NULL while it waits */
    const struct php_listener *listener;
    void *owner;
    TAILQ_ENTRY(php_request) entry;
};

struct php_pool {
    struct php_pool_spec spec;
    struct php phps[MAX_PHPS];
    TAILQ_HEAD(, php_request) waiting;
    size_t reservations;
    int64_t kept_until_ms;
    int64_t unused_until_ms; /* how long it waits for its first use */
    struct timer *review;

    json_t *rows; /* until the first PHP has sent them all; then NULL */
    php_pool_callback *callback;
    void *owner;
};

static void free_request(struct php_request *request)
{
    json_decref(request->message);
    free(request);
}

static void fail_waiting(struct php_request *request, enum process_cause cause, const char *reason)
{
    TAILQ_REMOVE(&request->pool->waiting, request, entry);
    request->listener->on_no_answer(
        request->owner,
        &(struct process_end){.cause = cause, .status = EX_TEMPFAIL, .description = reason});
    free_request(request);
}

/* The callback may free the pool. */
static void hand_over_rows(struct php_pool *pool, const struct error *error)
{
    json_t *rows = pool->rows, *row;
    size_t index;

    pool->rows = NULL;
    pool->unused_until_ms = monotonic_ms() + FIRST_USE_MS;
    json_decref(pool->spec.names);
    pool->spec.names = allocated(json_array());
    json_array_foreach (rows, index, row)
        json_array_append(pool->spec.names, json_object_get(row, "identity"));
    pool->callback(pool->owner, error ? NULL : rows, error);
    json_decref(rows);
}

static bool may_serve(const struct php *php, const struct php_request *request)
{
    bool is_first = php == php->pool->phps;

    return request->is_in_order ? is_first : !is_first || php->pool->reservations == 0;
}

/* Only one request fails, so that each of the others gets a try of its own. */
static void fail_boot(struct php *php, const struct error *error)
{
    struct php_request *request;

    timer_start_soon(php->pool->review);
    if (php->pool->rows) {
        hand_over_rows(php->pool, error);
        return;
    }
    TAILQ_FOREACH (request, &php->pool->waiting, entry)
        if (may_serve(php, request))
            break;
    if (request)
        fail_waiting(request, PROCESS_NOT_STARTED, error->message);
}

static void on_output(void *owner, int fd, struct span line, bool is_unfinished)
{
    struct php *php = owner;

    if (php->request)
        php->request->listener->on_output(php->request->owner, fd, line, is_unfinished);
    else if (php->state == PHP_BOOTING)
        kept_output_add(&php->boot_output, fd, line);
    else
        log_info("the application printed: %.*s", SPAN_ARGS(line));
}

static void take_message(struct php *php, const json_t *message)
{
    struct php_request *request = php->request;
    struct process *process = child_process(php->child);

    process_finish_output(process);
    if (!json_object_get(message, "status")) {
        request->listener->on_message(request->owner, message);
        buffer_add_byte(stream_output(process_channel(process)), '\n');
        return;
    }
    php->request = NULL;
    php->state = php->state == PHP_BUSY ? PHP_IDLE : PHP_STOPPING;
    request->listener->on_answer(request->owner, message);
    free_request(request);
    timer_start_soon(php->pool->review);
}

/* A PHP that has booted sends its rows, if it is the first, and then an empty line. */
static void on_line(void *owner, struct span line)
{
    struct php *php = owner;
    struct php_pool *pool = php->pool;
    json_t *message = json_parse(line);

    if (php->state == PHP_BOOTING && line.size == 0) {
        process_finish_output(child_process(php->child));
        php->state = PHP_IDLE;
        timer_start_soon(pool->review);
        if (pool->rows)
            hand_over_rows(pool, NULL);
    } else if (!message) {
        process_kill(child_process(php->child));
    } else if (php->request) {
        take_message(php, message);
    } else if (json_object_get(message, "is_old_release")) {
        release_note_restart();
    } else if (pool->rows) {
        json_array_append(pool->rows, message);
    }
    json_decref(message);
}

static void on_end(void *owner, const struct process_end *end)
{
    struct php *php = owner;
    struct php_request *request = php->request;
    bool was_booting = php->state == PHP_BOOTING;
    struct error error;

    php->state = PHP_NONE;
    php->request = NULL;
    timer_start_soon(php->pool->review);
    if (request) {
        request->listener->on_no_answer(request->owner, end);
        free_request(request);
    } else if (was_booting) {
        struct span output = kept_output_tail(&php->boot_output, 0);
        if (monotonic_ms() >= php->boot_deadline_ms)
            output = SPAN("it took over a minute to build its schedule");
        laravel_describe_failure(php->pool->spec.app,
                                 output.size > 0 ? output : span_of(end->description), &error);
        fail_boot(php, &error);
    }
}

/* After a failure, the pool may have been freed. */
static bool boot(struct php *php)
{
    static const struct process_listener listener = {on_output, on_line, .on_end = on_end};
    const struct php_pool_spec *spec = &php->pool->spec;
    struct process_spec process = {.argv = spec->argv,
                                   .folder = spec->app->folder,
                                   .input = laravel_input(),
                                   .channel = CHANNEL_SOCKET};
    struct error error;

    php->child = child_start(spec->children, process, &listener, php, &error);
    if (!php->child) {
        fail_boot(php, &error);
        return false;
    }
    php->state = PHP_BOOTING;
    php->boot_deadline_ms = monotonic_ms() + BOOT_TIMEOUT_MS;
    kept_output_free(&php->boot_output);
    json_write_line(stream_output(process_channel(child_process(php->child))),
                    json_pack("{sI sb sO*}", "minute", (json_int_t)spec->minute, "is_first",
                              php->pool->rows != NULL, "names", spec->names));
    return true;
}

static struct php *find_php(const struct php_request *request, enum php_state state)
{
    for (struct php *php = request->pool->phps; php < request->pool->phps + MAX_PHPS; php++)
        if (php->state == state && may_serve(php, request))
            return php;
    return NULL;
}

static void serve(struct php *php, struct php_request *request)
{
    struct process *process = child_process(php->child);

    TAILQ_REMOVE(&php->pool->waiting, request, entry);
    php->state = PHP_BUSY;
    php->request = request;
    request->php = php;
    request->listener->on_begin(request->owner, process);
    json_write_line(stream_output(process_channel(process)), json_incref(request->message));
}

/* Returns when to look at the request again, if nothing happens before. */
static int64_t review_request(struct php_request *request)
{
    struct php *idle = find_php(request, PHP_IDLE), *unused = find_php(request, PHP_NONE);
    bool is_first_busy = request->pool->phps[0].state != PHP_NONE;

    if (request->is_stopped) {
        fail_waiting(request, PROCESS_STOPPED, "stopped");
    } else if (idle) {
        serve(idle, request);
    } else if (unused && !find_php(request, PHP_BOOTING)) {
        if (is_first_busy && monotonic_ms() < request->since_ms + MAX_WAIT_MS)
            return request->since_ms + MAX_WAIT_MS;
        if (!boot(unused))
            return 0;
    }
    return NEVER;
}

/* Ends a PHP that takes too long to boot or is no longer needed. Returns as review_request does. */
static int64_t review_php(struct php *php)
{
    const struct php_pool *pool = php->pool;
    bool is_needed = pool->reservations > 0 || !TAILQ_EMPTY(&pool->waiting);
    int64_t idle_until_ms = larger(pool->kept_until_ms, pool->unused_until_ms);
    int64_t deadline_ms = php->state == PHP_BOOTING              ? php->boot_deadline_ms
                          : php->state == PHP_IDLE && !is_needed ? idle_until_ms
                                                                 : NEVER;

    if (monotonic_ms() < deadline_ms)
        return deadline_ms;
    if (php->state == PHP_BOOTING) {
        process_kill(child_process(php->child));
    } else {
        child_disown(php->child);
        php->state = PHP_NONE;
    }
    return NEVER;
}

static void review(void *owner)
{
    struct php_pool *pool = owner;
    struct php_request *request, *next = TAILQ_FIRST(&pool->waiting);
    int64_t next_ms = NEVER;

    if (pool->rows && pool->phps[0].state == PHP_NONE && !boot(&pool->phps[0]))
        return;

    /* A failed boot removes a request, so the walk then starts again. */
    while (next_ms > 0 && (request = next)) {
        next = TAILQ_NEXT(request, entry);
        next_ms = smaller(next_ms, review_request(request));
    }
    for (size_t i = 0; i < MAX_PHPS; i++)
        next_ms = smaller(next_ms, review_php(&pool->phps[i]));
    timer_start_at(pool->review, next_ms);
}

struct php_pool *php_pool_new(const struct php_pool_spec *spec, php_pool_callback *callback,
                              void *owner)
{
    struct php_pool *pool = allocate(1, sizeof *pool);

    *pool = (struct php_pool){
        .spec = *spec,
        .review = timer_new(guards_base(spec->children->guards), review, pool),
        .rows = allocated(json_array()),
        .callback = callback,
        .owner = owner,
    };
    json_incref(spec->names);
    TAILQ_INIT(&pool->waiting);
    for (size_t i = 0; i < MAX_PHPS; i++)
        pool->phps[i].pool = pool;
    timer_start_soon(pool->review);
    return pool;
}

void php_pool_free(struct php_pool *pool)
{
    if (!pool)
        return;
    for (struct php *php = pool->phps; php < pool->phps + MAX_PHPS; php++) {
        if (php->state != PHP_NONE)
            child_disown(php->child);
        kept_output_free(&php->boot_output);
    }
    timer_free(pool->review);
    json_decref(pool->rows);
    json_decref(pool->spec.names);
    free(pool);
}

json_t *php_pool_names(const struct php_pool *pool)
{
    return pool->spec.names;
}

void php_pool_keep_for(struct php_pool *pool, int64_t duration_ms)
{
    pool->kept_until_ms = monotonic_ms() + duration_ms;
}

void php_pool_reserve(struct php_pool *pool)
{
    pool->reservations++;
    pool->unused_until_ms = 0;
}

void php_pool_unreserve(struct php_pool *pool)
{
    pool->reservations--;
    timer_start_soon(pool->review);
}

struct php_request *php_request_new(struct php_pool *pool, json_t *message, bool is_in_order,
                                    const struct php_listener *listener, void *owner)
{
    struct php_request *request = allocate(1, sizeof *request);

    *request = (struct php_request){.pool = pool,
                                    .message = allocated(message),
                                    .is_in_order = is_in_order,
                                    .since_ms = monotonic_ms(),
                                    .listener = listener,
                                    .owner = owner};
    TAILQ_INSERT_TAIL(&pool->waiting, request, entry);
    timer_start_soon(pool->review);
    return request;
}

void php_request_stop(struct php_request *request)
{
    request->is_stopped = true;
    timer_start_soon(request->pool->review);
    if (request->php) {
        request->php->state = PHP_STOPPING;
        process_stop(child_process(request->php->child));
    }
}
