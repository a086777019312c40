#include "core/laravel/session.h"

#include "base/lines.h"
#include "core/laravel/bridge_process.h"
#include "core/loop/stream.h"

#include <stdlib.h>
#include <sys/queue.h>

enum {
    IDLE_MS = 150000 /* outlasts the pause between two scrapes of Prometheus */
};

struct question {
    json_t *json;
    laravel_callback *callback; /* NULL as the session ends */
    void *owner;
    STAILQ_ENTRY(question) entry;
};

struct laravel_session {
    struct laravel_loop loop;
    const struct laravel_app *app;
    STAILQ_HEAD(, question) questions;
    bool is_asking; /* PHP has the first of them */
    struct timer *next;
    struct timer *limit; /* on the wait for an answer, or else for a question */

    struct stream *channel; /* NULL unless PHP runs */
    struct bridge_process php;
    struct lines lines;
};

/* See bridge_process_finish for `failure`. */
static void stop_php(struct laravel_session *session, struct error *failure)
{
    if (!session->channel)
        return;
    bridge_process_kill(&session->php);
    bridge_process_finish(&session->php, failure);
    stream_free(session->channel);
    lines_free(&session->lines);
    timer_stop(session->limit);
    session->channel = NULL;
    session->is_asking = false;
}

static void finish_first(struct laravel_session *session, json_t *answer, const struct error *error)
{
    struct question *question = STAILQ_FIRST(&session->questions);

    STAILQ_REMOVE_HEAD(&session->questions, entry);
    if (question->callback)
        question->callback(question->owner, answer, error);
    json_decref(question->json);
    free(question);
}

/* Each would otherwise wait for a boot or a timeout of its own, only to hear the same. */
static void fail_all(struct laravel_session *session, const struct error *error)
{
    while (!STAILQ_EMPTY(&session->questions))
        finish_first(session, NULL, error);
}

static void take_answer(struct laravel_session *session, json_t *answer)
{
    struct error error;

    session->is_asking = false;
    timer_start(session->limit, IDLE_MS);
    timer_start_soon(session->next);
    if (json_object_get(answer, "is_old_release")) {
        stop_php(session, NULL);
    } else if (answer && !json_object_get(answer, "error")) {
        finish_first(session, answer, NULL);
    } else {
        laravel_describe_failure(
            session->app, answer ? json_get_text(answer, "error") : SPAN("its answer is no JSON"),
            &error);
        finish_first(session, NULL, &error);
    }
}

static void on_data(void *owner, struct span bytes)
{
    struct laravel_session *session = owner;
    struct span line;

    if (!session->is_asking || !lines_next(&session->lines, &bytes, &line))
        return;
    json_t *answer = json_parse(line);
    take_answer(session, answer);
    json_decref(answer);
}

static void on_close(void *owner, UNUSED int cause)
{
    struct laravel_session *session = owner;
    bool was_asking = session->is_asking;
    struct error error;

    stop_php(session, &error);
    if (was_asking)
        fail_all(session, &error);
}

static void on_limit(void *owner)
{
    struct laravel_session *session = owner;
    bool was_asking = session->is_asking;
    struct error error;

    stop_php(session, NULL);
    laravel_describe_silence(session->app, &error);
    if (was_asking)
        fail_all(session, &error);
}

static int start_php(struct laravel_session *session, struct error *error)
{
    static const struct stream_listener listener = {on_data, on_close};
    static const char *const words[] = {"session", "queue:failed", NULL};
    int fd = bridge_process_start(&session->php, session->app, words, error);

    if (fd < 0)
        return -1;
    session->channel = stream_new(session->loop.base, fd, &listener, session);
    session->lines = (struct lines){.limit = SIZE_MAX / 2, .separator = '\n'};
    return 0;
}

static void ask_next(void *owner)
{
    struct laravel_session *session = owner;
    const struct question *question = STAILQ_FIRST(&session->questions);
    struct error error;

    if (!question || session->is_asking)
        return;
    if (session->channel) {
        bridge_process_clear_output(&session->php);
    } else if (start_php(session, &error) < 0) {
        fail_all(session, &error);
        return;
    }
    json_write_line(
        stream_output(session->channel),
        JSON_SET(json_incref(question->json), {"folder", json_c_text(session->app->folder)}));
    session->is_asking = true;
    timer_start(session->limit, BRIDGE_TIMEOUT_MS);
}

static void run_own_loop(void *base, const bool *flag)
{
    loop_run_until(base, flag);
}

struct laravel_session *laravel_session_new(const struct laravel_loop *loop,
                                            const struct laravel_app *app)
{
    struct laravel_session *session = allocate(1, sizeof *session);
    struct event_base *base = loop ? loop->base : loop_new();

    session->loop = loop ? *loop : (struct laravel_loop){base, run_own_loop, base};
    session->app = app;
    session->next = timer_new(base, ask_next, session);
    session->limit = timer_new(base, on_limit, session);
    STAILQ_INIT(&session->questions);
    return session;
}

void laravel_session_free(struct laravel_session *session)
{
    if (!session)
        return;
    stop_php(session, NULL);
    for (struct question *question; (question = STAILQ_FIRST(&session->questions));) {
        question->callback = NULL;
        finish_first(session, NULL, NULL);
    }
    timer_free(session->next);
    timer_free(session->limit);
    if (session->loop.wait == run_own_loop)
        event_base_free(session->loop.base);
    free(session);
}

void laravel_session_ask(struct laravel_session *session, json_t *question,
                         laravel_callback *callback, void *owner)
{
    struct question *added = allocate(1, sizeof *added);

    *added = (struct question){.json = question, .callback = callback, .owner = owner};
    STAILQ_INSERT_TAIL(&session->questions, added, entry);
    timer_start_soon(session->next);
}

struct call {
    bool is_over;
    json_t *answer;
    struct error *error;
};

static void keep_answer(void *owner, json_t *answer, const struct error *error)
{
    struct call *call = owner;

    call->is_over = true;
    call->answer = json_incref(answer);
    if (error)
        *call->error = *error;
}

json_t *laravel_session_call(struct laravel_session *session, json_t *question, struct error *error)
{
    struct call call = {.error = error};

    laravel_session_ask(session, question, keep_answer, &call);
    session->loop.wait(session->loop.owner, &call.is_over);
    return call.answer;
}
