#include "core/process/fork_safety.h"

#include "core/process/handover.h"
#include "core/process/tree.h"

#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    PROC_PATH_SIZE = 64,
    /* Columns of /proc/net/tcp and its like. */
    REMOTE_ADDRESS_COLUMN = 2,
    INODE_COLUMN = 9,
};

/* What a descriptor is open on; empty if it is closed. */
struct target {
    char name[PATH_MAX];
};

static struct target target_of(pid_t pid, int64_t fd)
{
    struct target target = {""};
    char path[PROC_PATH_SIZE];

    snprintf(path, sizeof path, "/proc/%d/fd/%" PRId64, pid, fd);
    if (readlink(path, target.name, sizeof target.name - 1) < 0)
        target.name[0] = '\0';
    return target;
}

static bool is_open_on(pid_t pid, int64_t fd, const char *name)
{
    return *name && strcmp(target_of(pid, fd).name, name) == 0;
}

static struct span column(struct span row, int index)
{
    struct span word = NO_SPAN;

    while (index >= 0 && span_split(&row, ' ', &word))
        index -= word.size > 0;
    return word;
}

/* 0 if the socket has none. */
static long remote_port(pid_t pid, struct span inode)
{
    static const char *const tables[] = {"net/tcp", "net/tcp6", "net/udp", "net/udp6"};
    struct span row;

    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (struct span rest = span_of(tree_read_file(pid, tables[i]));
             span_split(&rest, '\n', &row);) {
            const char *colon = span_find(column(row, REMOTE_ADDRESS_COLUMN), SPAN(":"));
            if (colon && span_equals(column(row, INODE_COLUMN), inode))
                return strtol(colon + 1, NULL, 16);
        }
    }
    return 0;
}

static void describe(pid_t pid, const char *name, struct buffer *obstacle)
{
    bool is_socket = span_starts_with(span_of(name), SPAN("socket:["));
    long port =
        is_socket ? remote_port(pid, span_between(strchr(name, '[') + 1, strchr(name, ']'))) : 0;

    if (port > 0)
        buffer_printf(obstacle, "the boot leaves a connection to port %ld open", port);
    else
        buffer_printf(obstacle, "the boot leaves %s open", is_socket ? "a socket" : name);
    buffer_add(obstacle, SPAN(": open it on first use, or close it before the boot ends"));
}

static bool may_be_shared(pid_t pid, int64_t fd, const char *name)
{
    if (fd >= MOVED_FD_BASE && fd < MOVED_FD_BASE + CHILD_FD_COUNT)
        return true;
    /* The template's input, or the lock file that its runtime opened first. */
    if (fd == STDIN_FILENO)
        return span_ends_with(span_of(name), SPAN(" (deleted)"));
    bool is_output = is_open_on(pid, MOVED_FD_BASE + STDOUT_FILENO, name);
    if (fd < HANDOVER_FD_LIMIT)
        return is_output;
    return is_output || is_open_on(pid, HANDOVER_SOCKET, name) ||
           list_position(SPAN("/dev/null,/dev/random,/dev/urandom"), span_of(name)) >= 0;
}

static bool check_descriptors(pid_t pid, struct buffer *obstacle)
{
    char path[PROC_PATH_SIZE];
    int low_count = 0;
    int64_t fd;

    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    DIR *folder = opendir(path);
    if (!folder) {
        buffer_add(obstacle, SPAN("the open files of the boot cannot be seen: run it as our user"));
        return false;
    }
    for (const struct dirent *entry; obstacle->size == 0 && (entry = readdir(folder));) {
        if (!span_to_count(span_of(entry->d_name), &fd))
            continue;
        struct target target = target_of(pid, fd);
        if (!may_be_shared(pid, fd, target.name))
            describe(pid, target.name, obstacle);
        low_count += fd < HANDOVER_FD_LIMIT;
    }
    closedir(folder);
    if (obstacle->size == 0 && low_count < HANDOVER_FD_LIMIT)
        buffer_add(obstacle, SPAN("the boot closes a standard stream: leave it open"));
    return obstacle->size == 0;
}

bool fork_is_safe(pid_t guard, struct buffer *obstacle)
{
    struct pid_list processes = {0};

    tree_add_children(&processes, guard);
    pid_t pid = processes.count == 1 ? processes.items[0] : 0;
    if (pid)
        tree_add_children(&processes, pid);
    size_t count = processes.count;
    free(processes.items);

    if (count != 1)
        buffer_add(obstacle, SPAN("the boot leaves a second process: start it on first use, and "
                                  "end a wrapper script with `exec`"));
    else if (!strstr(tree_read_file(pid, "status"), "\nThreads:\t1\n"))
        buffer_add(obstacle, SPAN("the boot leaves a second thread: turn off the extension that "
                                  "starts it"));
    else
        return check_descriptors(pid, obstacle);
    return false;
}
