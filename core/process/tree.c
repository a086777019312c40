#include "core/process/tree.h"

#include "base/buffer.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    PATH_SIZE = 320,
    /* A process that we may not signal could fork for ever. */
    MAX_SUSPEND_PASSES = 16,
};

void pid_list_add(struct pid_list *list, pid_t pid)
{
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 8;
        list->items = reallocate(list->items, list->capacity, sizeof pid);
    }
    list->items[list->count++] = pid;
}

bool pid_list_has(const struct pid_list *list, pid_t pid)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == pid)
            return true;
    return false;
}

/* The content of /proc/PID/NAME; empty if the process has gone. Good until the next call. */
static struct span read_proc_bytes(pid_t pid, const char *name)
{
    static struct buffer content;
    char path[PATH_SIZE];
    ssize_t size;

    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    buffer_clear(&content);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        while ((size = read(fd, buffer_room(&content, BUFSIZ), BUFSIZ)) > 0)
            content.size += (size_t)size;
        close(fd);
    }
    buffer_text(&content);
    return buffer_span(&content);
}

const char *tree_read_file(pid_t pid, const char *name)
{
    return read_proc_bytes(pid, name).data;
}

bool tree_is_visible(void)
{
    return access("/proc/thread-self/children", R_OK) == 0;
}

void tree_add_children(struct pid_list *list, pid_t parent)
{
    char path[PATH_SIZE];

    snprintf(path, sizeof path, "/proc/%d/task", parent);
    DIR *threads = opendir(path);
    if (!threads)
        return;
    for (const struct dirent *thread; (thread = readdir(threads));) {
        if (thread->d_name[0] == '.')
            continue;
        snprintf(path, sizeof path, "task/%s/children", thread->d_name);

        char *rest = (char *)tree_read_file(parent, path);
        for (long child; (child = strtol(rest, &rest, 10)) > 0;)
            pid_list_add(list, (pid_t)child);
    }
    closedir(threads);
}

static struct pid_list descendants_of(pid_t root)
{
    struct pid_list list = {0};

    tree_add_children(&list, root);
    for (size_t i = 0; i < list.count; i++)
        tree_add_children(&list, list.items[i]);
    return list;
}

void tree_signal_descendants(pid_t root, int signal)
{
    struct pid_list list = descendants_of(root);

    for (size_t i = 0; i < list.count; i++)
        kill(list.items[i], signal);
    free(list.items);
}

static bool has_other_value(pid_t pid, const char *name, const char *value)
{
    struct span variable, key;

    for (struct span rest = read_proc_bytes(pid, "environ"); span_split(&rest, '\0', &variable);)
        if (span_split(&variable, '=', &key) && span_equals(key, span_of(name)))
            return !span_equals(variable, span_of(value));
    return false;
}

bool tree_kill_marked(pid_t root, const char *name, const char *value)
{
    struct pid_list children = {0};
    bool has_found = false;

    tree_add_children(&children, root);
    for (size_t i = 0; i < children.count; i++) {
        if (!has_other_value(children.items[i], name, value)) {
            tree_signal_descendants(children.items[i], SIGKILL);
            kill(children.items[i], SIGKILL);
            has_found = true;
        }
    }
    free(children.items);
    return has_found;
}

void tree_suspend_descendants(pid_t root)
{
    size_t stopped_count = 0;

    for (int pass = 0; pass < MAX_SUSPEND_PASSES; pass++) {
        struct pid_list list = descendants_of(root);

        for (size_t i = 0; i < list.count; i++)
            kill(list.items[i], SIGSTOP);
        free(list.items);
        if (list.count == stopped_count)
            return;
        stopped_count = list.count;
    }
}

void tree_signal_suspended(pid_t root, int signal)
{
    struct pid_list list = descendants_of(root);

    for (size_t i = list.count; i-- > 0;)
        kill(list.items[i], signal);
    free(list.items);
}

int64_t tree_resident_bytes(pid_t pid)
{
    const char *second_field = strchr(tree_read_file(pid, "statm"), ' ');
    return second_field ? strtoll(second_field, NULL, 10) * sysconf(_SC_PAGESIZE) : 0;
}

int64_t tree_anonymous_bytes(pid_t pid)
{
    const char *line = strstr(tree_read_file(pid, "status"), "\nRssAnon:");
    return line ? strtoll(strchr(line, ':') + 1, NULL, 10) * 1024 : 0;
}

/* A process that has changed its user hides these figures, and then counts in full. */
static int64_t mapped_bytes(pid_t pid, const char *label)
{
    const char *line = strstr(tree_read_file(pid, "smaps_rollup"), label);
    return line ? strtoll(line + strlen(label), NULL, 10) * 1024 : tree_resident_bytes(pid);
}

static int64_t proportional_bytes(pid_t pid)
{
    return mapped_bytes(pid, "\nPss:");
}

static int64_t sum(const struct pid_list *list, int64_t (*measure)(pid_t pid))
{
    int64_t bytes = 0;
    for (size_t i = 0; i < list->count; i++)
        bytes += measure(list->items[i]);
    return bytes;
}

int64_t tree_memory(pid_t root, int64_t exact_above)
{
    struct pid_list list = descendants_of(root);
    int64_t bytes = sum(&list, tree_resident_bytes);

    if (bytes > exact_above && list.count > 1)
        bytes = sum(&list, proportional_bytes);
    free(list.items);
    return bytes;
}

int64_t tree_own_memory(pid_t root, pid_t first)
{
    struct pid_list list = descendants_of(root);
    int64_t bytes = 0;

    for (size_t i = 0; i < list.count; i++)
        bytes += list.items[i] == first ? tree_anonymous_bytes(first)
                                        : mapped_bytes(list.items[i], "\nPrivate_Dirty:");
    free(list.items);
    return bytes;
}
