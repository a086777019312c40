#include "core/process/launch.h"

#include "core/process/user.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct plan {
    struct buffer strings;
    const char *folder;
    const char *user;
    int nice;
    const char *program;
    char **arguments;
    char **environment;
    bool moves_descriptors;
};

static bool has_variable(char *const *variables, size_t count, const char *assignment)
{
    size_t name_size = strcspn(assignment, "=") + 1;
    for (size_t i = 0; i < count; i++)
        if (strncmp(variables[i], assignment, name_size) == 0)
            return true;
    return false;
}

static char *take_string(char **at)
{
    char *string = *at;
    *at += strlen(string) + 1;
    return string;
}

static bool read_plan(const struct order *order, int fd, struct plan *plan)
{
    struct stat file;
    if (fstat(fd, &file) < 0)
        return false;
    size_t size = (size_t)file.st_size;
    char *at = buffer_room(&plan->strings, size);
    if (pread(fd, at, size, 0) != file.st_size)
        return false;

    size_t most = 2;
    for (size_t i = 0; i < size; i++)
        most += at[i] == '\0';
    for (char **inherited = environ; *inherited; inherited++)
        most++;

    const char *end = at + size;
    plan->moves_descriptors = order->moves_descriptors;
    plan->folder = take_string(&at);
    plan->user = take_string(&at);
    plan->nice = order->nice;
    plan->program = take_string(&at);
    plan->arguments = allocate(most, sizeof(char *));
    for (size_t i = 0; i < order->argument_count; i++)
        plan->arguments[i] = take_string(&at);

    size_t given = 0;
    plan->environment = plan->arguments + order->argument_count + 1;
    while (at < end)
        plan->environment[given++] = take_string(&at);
    char **next = plan->environment + given;
    for (char **inherited = environ; !order->replaces_environment && *inherited; inherited++)
        if (!has_variable(plan->environment, given, *inherited))
            *next++ = *inherited;
    return true;
}

/* Returns only on failure, with errno set. */
static enum start_step become_program(const struct plan *plan, const int fds[CHILD_FD_COUNT],
                                      const struct launch_setup *setup)
{
    sigset_t none;

    setpgid(0, 0);
    fcntl(setup->kill_pipe[0], F_SETOWN, -getpid());
    fcntl(setup->kill_pipe[1], F_SETOWN, -getpid());
    for (int fd = 0; fd < CHILD_FD_COUNT; fd++)
        dup2(fds[fd], fd);
    for (int fd = 0; plan->moves_descriptors && fd < CHILD_FD_COUNT; fd++) {
        dup2(fd, MOVED_FD_BASE + fd);
        close(fd);
    }
    setrlimit(RLIMIT_NOFILE, &setup->open_files);
    if (plan->nice != 0)
        setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + plan->nice);
    if (*plan->user && !user_become(plan->user))
        return START_USER;
    if (*plan->folder && chdir(plan->folder) < 0)
        return START_FOLDER;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvpe(plan->program, plan->arguments, plan->environment);
    return START_EXEC;
}

/*
 * vfork spares copying the page tables, and lets the child leave its report in our memory. The
 * child may do more than exec here, because the guard has no threads and no signal handlers.
 */
static __attribute__((noinline)) pid_t start(const struct plan *plan, const int fds[CHILD_FD_COUNT],
                                             const struct launch_setup *setup,
                                             volatile struct guard_report *report)
{
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    pid_t pid = vfork();
    if (pid == 0) {
        report->failed_step = become_program(plan, fds, setup);
        report->cause = errno;
        _exit(EXIT_FAILURE);
    }
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    return pid;
}

pid_t launch(const struct order *order, const int fds[ORDER_FD_COUNT],
             const struct launch_setup *setup, struct guard_report *report)
{
    struct plan plan = {0};
    pid_t pid = -1;

    *report = (struct guard_report){0};
    if (read_plan(order, fds[CHILD_FD_COUNT], &plan))
        pid = start(&plan, fds, setup, report);
    if (pid < 0) {
        *report = (struct guard_report){.failed_step = START_FORK, .cause = errno};
    } else if (report->failed_step != START_SUCCEEDED) {
        waitpid(pid, NULL, 0);
        pid = -1;
    }
    buffer_free(&plan.strings);
    free(plan.arguments);
    return pid;
}
