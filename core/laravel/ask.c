#include "core/laravel/ask.h"

#include "base/lines.h"
#include "core/loop/loop.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum reply_state {
    REPLY_OPEN,
    REPLY_WHOLE,
    REPLY_CUT,
    REPLY_LATE,
};

static void end_wait(UNUSED evutil_socket_t fd, UNUSED short what, void *has_ended)
{
    *(bool *)has_ended = true;
}

/* Returns as poll does. */
static int await_input(int fd, struct event_base *base)
{
    const struct timeval timeout = {.tv_sec = BRIDGE_TIMEOUT_MS / 1000};
    bool has_ended = false;

    if (base && event_base_once(base, fd, EV_READ, end_wait, &has_ended, &timeout) == 0)
        loop_run_until(base, &has_ended);
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, has_ended ? 0 : BRIDGE_TIMEOUT_MS);
}

static enum reply_state read_reply(int fd, const struct laravel_question *question)
{
    struct lines lines = {.limit = SIZE_MAX / 2, .separator = '\n'};
    enum reply_state state = REPLY_OPEN;
    char bytes[1 << 16];

    while (state == REPLY_OPEN) {
        int ready = await_input(fd, question->base);
        ssize_t size = ready > 0 ? read(fd, bytes, sizeof bytes) : -1;
        struct span input = {bytes, size > 0 ? (size_t)size : 0};

        if (ready == 0)
            state = REPLY_LATE;
        else if (size == 0 || (size < 0 && errno != EINTR))
            state = REPLY_CUT;
        for (struct span row; state == REPLY_OPEN && lines_next(&lines, &input, &row);) {
            json_t *parsed = json_parse(row);
            if (row.size == 0)
                state = REPLY_WHOLE;
            else if (parsed)
                question->on_row(question->owner, parsed);
            json_decref(parsed);
        }
    }
    lines_free(&lines);
    return state;
}

int laravel_ask(const struct laravel_app *app, const struct laravel_question *question,
                struct error *error)
{
    struct bridge_process php;
    int channel = bridge_process_start(&php, app, question->words, error);

    if (channel < 0)
        return -1;

    /* If PHP has ended already, its output says why. */
    if (question->line.data)
        send(channel, question->line.data, question->line.size, MSG_NOSIGNAL);
    enum reply_state state = read_reply(channel, question);
    if (state == REPLY_LATE) {
        bridge_process_kill(&php);
        laravel_describe_silence(app, error);
    }
    bridge_process_finish(&php, state == REPLY_CUT ? error : NULL);
    close(channel);
    return state == REPLY_WHOLE ? 0 : -1;
}

static char *member_copy(const json_t *row, const char *name)
{
    return json_object_get(row, name) ? span_copy(json_get_text(row, name)) : NULL;
}

static void take_location(void *owner, const json_t *row)
{
    struct laravel_app *app = owner;

    app->is_located = true;
    app->url = member_copy(row, "url");
    app->url_refusal = member_copy(row, "url_refusal");
    app->uses_redis_url = json_is_true(json_object_get(row, "uses_redis_url"));
    app->prefix = member_copy(row, "prefix");
    app->queue = member_copy(row, "queue");
    app->adds_braces = json_is_true(json_object_get(row, "braces"));
    app->refusal = member_copy(row, "refusal");

    json_t *forwards = json_object_get(row, "forwards");
    app->forwards = json_array_size(forwards) > 0 ? json_incref(forwards) : NULL;
}

int laravel_locate(struct laravel_app *app, struct error *error)
{
    struct buffer line = {0};

    if (app->is_located)
        return 0;
    json_write_line(&line, JSON_OBJECT_OF({"folder", json_c_text(app->folder)}));

    const struct laravel_question question = {
        .words = (const char *const[]){"locate", "queue:locate", app->connection, NULL},
        .line = buffer_span(&line),
        .on_row = take_location,
        .owner = app,
    };
    int status = laravel_ask(app, &question, error);
    buffer_free(&line);
    return status;
}
