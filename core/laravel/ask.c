#include "core/laravel/ask.h"

#include "base/lines.h"
#include "base/text.h"
#include "core/loop/stream.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    BRIDGE_FD = 3,
    REPLY_TIMEOUT_MS = 60000,
    QUOTED_BYTES = 800,
};

struct exchange {
    int input;
    int output;
    int channel[2];
    pid_t pid;
};

/* Returns 0, or an errno value. */
static int spawn(const struct laravel_app *app, const char *const *words, struct exchange *exchange)
{
    posix_spawn_file_actions_t actions;
    char **argv = laravel_command(app, words);

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, exchange->input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, exchange->output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, exchange->output, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, exchange->channel[1], BRIDGE_FD);
    posix_spawn_file_actions_addchdir_np(&actions, app->folder);

    int cause = posix_spawnp(&exchange->pid, app->php, &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    texts_free(argv);
    return cause;
}

enum reply_state {
    REPLY_OPEN,
    REPLY_WHOLE,
    REPLY_ENOUGH,
    REPLY_CUT,
    REPLY_LATE,
};

static enum reply_state read_reply(int fd, const struct laravel_question *question)
{
    struct lines lines = {.limit = SIZE_MAX / 2, .separator = '\n'};
    enum reply_state state = REPLY_OPEN;
    char bytes[1 << 16];

    while (state == REPLY_OPEN) {
        int ready = poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, REPLY_TIMEOUT_MS);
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
            if (question->has_enough && *question->has_enough)
                state = REPLY_ENOUGH;
        }
    }
    lines_free(&lines);
    return state;
}

void laravel_describe_failure(const struct laravel_app *app, struct span output,
                              struct error *error)
{
    struct buffer quote = {0};

    output = span_after(output, output.size > QUOTED_BYTES ? output.size - QUOTED_BYTES : 0);
    text_add_printable(&quote, span_trim(output));
    error_set(error, EX_CONFIG, "the application in %s failed: %s", app->folder,
              quote.size > 0
                  ? buffer_text(&quote)
                  : "PHP ended with no output; try `php artisan` there, and check --php");
    buffer_free(&quote);
}

static int fail_with_output(const struct laravel_app *app, int output, struct error *error)
{
    char bytes[QUOTED_BYTES];
    off_t end = lseek(output, 0, SEEK_END);
    ssize_t size = pread(output, bytes, sizeof bytes, end > QUOTED_BYTES ? end - QUOTED_BYTES : 0);

    laravel_describe_failure(app, (struct span){bytes, size > 0 ? (size_t)size : 0}, error);
    return -1;
}

static int converse(const struct laravel_app *app, const struct laravel_question *question,
                    struct exchange *exchange, struct error *error)
{
    int cause = spawn(app, question->words, exchange);

    close(exchange->channel[1]);
    exchange->channel[1] = -1;
    if (cause != 0)
        return fail(error, EX_CONFIG, "cannot run %s in %s: %s; --php names the interpreter",
                    app->php, app->folder, strerror(cause));

    /* If PHP has ended already, its output says why. */
    if (question->line.data)
        send(exchange->channel[0], question->line.data, question->line.size, MSG_NOSIGNAL);
    enum reply_state state = read_reply(exchange->channel[0], question);
    if (state == REPLY_LATE || state == REPLY_ENOUGH)
        kill(exchange->pid, SIGKILL);
    waitpid(exchange->pid, NULL, 0);

    if (state == REPLY_LATE)
        return fail(error, EX_CONFIG,
                    "the application in %s gave no answer for %d seconds: see whether `php artisan "
                    "queue:failed` hangs there too",
                    app->folder, REPLY_TIMEOUT_MS / 1000);
    return state == REPLY_CUT ? fail_with_output(app, exchange->output, error) : 0;
}

int laravel_ask(const struct laravel_app *app, const struct laravel_question *question,
                struct error *error)
{
    struct exchange exchange = {file_holding(laravel_input()), file_holding(NO_SPAN), {-1, -1}, 0};
    int status = exchange.input < 0 || exchange.output < 0 ||
                         socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, exchange.channel) < 0
                     ? fail(error, EX_OSERR, "cannot start %s: %s", app->php, strerror(errno))
                     : converse(app, question, &exchange, error);
    const int fds[] = {exchange.input, exchange.output, exchange.channel[0], exchange.channel[1]};

    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
    return status;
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
