#include "core/laravel/bridge_process.h"

#include "base/clock.h"
#include "base/text.h"
#include "core/loop/stream.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    BRIDGE_FD = 3,
    QUOTED_BYTES = 800,
};

static int spawn(struct bridge_process *php, const char *const *words, int input, int channel,
                 struct error *error)
{
    const struct laravel_app *app = php->app;
    posix_spawn_file_actions_t actions;
    char **argv = laravel_command(app, words);

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, php->output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, php->output, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, channel, BRIDGE_FD);
    posix_spawn_file_actions_addchdir_np(&actions, app->folder);

    int cause = posix_spawnp(&php->pid, app->php, &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    texts_free(argv);
    if (cause != 0)
        return fail(error, EX_CONFIG, "cannot run %s in %s: %s; --php names the interpreter",
                    app->php, app->folder, strerror(cause));
    return 0;
}

static void close_if_open(int fd)
{
    if (fd >= 0)
        close(fd);
}

int bridge_process_start(struct bridge_process *php, const struct laravel_app *app,
                         const char *const *words, struct error *error)
{
    int input = file_holding(laravel_input()), channel[2] = {-1, -1};

    *php = (struct bridge_process){.app = app, .output = file_holding(NO_SPAN)};
    int status = input < 0 || php->output < 0 ||
                         socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) < 0
                     ? fail(error, EX_OSERR, "cannot start %s: %s", app->php, strerror(errno))
                     : spawn(php, words, input, channel[1], error);
    close_if_open(input);
    close_if_open(channel[1]);
    if (status == 0)
        return channel[0];
    close_if_open(channel[0]);
    close_if_open(php->output);
    return -1;
}

void bridge_process_clear_output(const struct bridge_process *php)
{
    if (ftruncate(php->output, 0) == 0)
        lseek(php->output, 0, SEEK_SET);
}

void bridge_process_kill(const struct bridge_process *php)
{
    kill(php->pid, SIGKILL);
}

static void quote_output(const struct bridge_process *php, struct error *error)
{
    char bytes[QUOTED_BYTES];
    off_t end = lseek(php->output, 0, SEEK_END);
    ssize_t size = pread(php->output, bytes, sizeof bytes, larger(0, end - QUOTED_BYTES));

    laravel_describe_failure(php->app, (struct span){bytes, size > 0 ? (size_t)size : 0}, error);
}

void bridge_process_finish(struct bridge_process *php, struct error *failure)
{
    waitpid(php->pid, NULL, 0);
    if (failure)
        quote_output(php, failure);
    close(php->output);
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

void laravel_describe_silence(const struct laravel_app *app, struct error *error)
{
    error_set(error, EX_CONFIG,
              "the application in %s gave no answer for %d seconds: see whether `php artisan "
              "queue:failed` hangs there too",
              app->folder, BRIDGE_TIMEOUT_MS / 1000);
}
