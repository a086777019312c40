#include "core/process/exit_reason.h"

#include "core/process/user.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct launch_names launch_names_copy(const char *program, const char *folder, const char *user)
{
    return (struct launch_names){
        .program = text_copy(program),
        .folder = folder ? text_copy(folder) : NULL,
        .user = user ? text_copy(user) : NULL,
    };
}

void launch_names_free(struct launch_names *names)
{
    free(names->program);
    free(names->folder);
    free(names->user);
}

void exit_reason_add_wait_status(struct buffer *out, int status)
{
    if (WIFEXITED(status)) {
        buffer_add(out, SPAN("exit status "));
        buffer_add_integer(out, WEXITSTATUS(status));
        return;
    }
    const char *name = sigabbrev_np(WTERMSIG(status));
    buffer_printf(out, "killed by signal %d", WTERMSIG(status));
    if (name)
        buffer_printf(out, " (SIG%s)", name);
}

/* exec says "no such file" of a script that is there, when its interpreter is not. */
static bool add_interpreter_problem(struct buffer *out, const char *program)
{
    char head[256];
    struct span first_line;
    int fd = strchr(program, '/') ? open(program, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    ssize_t size = read(fd, head, sizeof head);
    close(fd);

    struct span rest = {head, size > 0 ? (size_t)size : 0};
    span_split(&rest, '\n', &first_line);
    if (!span_starts_with(first_line, SPAN("#!")))
        return false;
    if (span_ends_with(first_line, SPAN("\r")))
        buffer_add(out, SPAN("it has Windows line endings (CRLF): save it with LF"));
    else
        buffer_printf(out, "the interpreter in its first line, %.*s, is missing",
                      SPAN_ARGS(first_line));
    return true;
}

void exit_reason_add_start_failure(struct buffer *out, const struct launch_names *names,
                                   const struct guard_report *report)
{
    const char *cause = strerror(report->cause);

    if (report->failed_step == START_USER) {
        buffer_printf(out, "cannot become the user %s: %s", names->user,
                      user_problem(report->cause));
    } else if (report->failed_step == START_FOLDER) {
        buffer_printf(out, "cannot enter the folder %s: %s", names->folder, cause);
    } else {
        buffer_printf(out, "cannot run %s: ", names->program);
        if (report->cause != ENOENT || !add_interpreter_problem(out, names->program))
            buffer_add(out, span_of(cause));
    }
}

bool exit_reason_is_transient(const struct guard_report *report)
{
    int cause = report->cause;
    return report->failed_step == START_FORK || cause == EAGAIN || cause == ENOMEM ||
           cause == EMFILE || cause == ENFILE || cause == ETXTBSY;
}

static const char *problem_of_program(const char *path)
{
    struct stat file;

    if (stat(path, &file) < 0)
        return strerror(errno);
    if (!S_ISREG(file.st_mode))
        return "it is not a file";
    return access(path, X_OK) == 0 ? NULL : "it is not executable: chmod +x it";
}

int exit_reason_check_program(const char *program, struct error *error)
{
    const char *problem = "it is not in PATH";
    const char *search_path = getenv("PATH");
    struct span folders = span_of(search_path ? search_path : "/bin:/usr/bin");
    struct span folder;

    if (strchr(program, '/')) {
        problem = problem_of_program(program);
        folders = NO_SPAN;
    }
    while (problem && span_split(&folders, ':', &folder)) {
        char *path = text_format("%.*s%s%s", SPAN_ARGS(folder), folder.size ? "/" : "", program);
        if (!problem_of_program(path))
            problem = NULL;
        free(path);
    }
    return problem ? fail(error, EX_CONFIG, "cannot run %s: %s", program, problem) : 0;
}
