/* The processes below one process, as /proc shows them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A zeroed list is empty. Release `items` with free. */
struct pid_list {
    pid_t *items;
    size_t count;
    size_t capacity;
};

void pid_list_add(struct pid_list *list, pid_t pid);
bool pid_list_has(const struct pid_list *list, pid_t pid);

/* Whether this kernel lists children in /proc, which all below relies on. */
bool tree_is_visible(void);

void tree_add_children(struct pid_list *list, pid_t parent);

/* The content of /proc/PID/NAME; empty if the process has gone. Good until the next call here. */
const char *tree_read_file(pid_t pid, const char *name);

void tree_signal_descendants(pid_t root, int signal);

/*
 * Kills each child of `root`, with its descendants, unless it was started with the variable `name`
 * at another value than `value`. Returns whether there was any.
 */
bool tree_kill_marked(pid_t root, const char *name, const char *value);

/* Sends SIGSTOP to all, also to those that are forked meanwhile. */
void tree_suspend_descendants(pid_t root);

/*
 * For suspended processes: children get the signal before their parents. A parent such as sudo
 * would stop itself on finding its child stopped, and the kernel wakes a group that is orphaned.
 */
void tree_signal_suspended(pid_t root, int signal);

/* Of this one process alone. */
int64_t tree_resident_bytes(pid_t pid);

/*
 * The bytes of memory that the descendants of `root` keep resident. The quick sum counts shared
 * pages once for each process, so a sum above `exact_above` is measured again, slowly and fairly.
 */
int64_t tree_memory(pid_t root, int64_t exact_above);

/* What this one process keeps resident, apart from files and shared memory. */
int64_t tree_anonymous_bytes(pid_t pid);

/*
 * For a tree whose process `first` shares pages with other trees: its anonymous bytes, and the
 * pages that only one of the rest has. Unlike a proportional share, this stays when other trees
 * come and go.
 */
int64_t tree_own_memory(pid_t root, pid_t first);
