/*
 * A guard is a forked process that runs one child at a time for its parent. As a subreaper it
 * inherits whatever the child leaves behind, and it kills all of that when the child ends or the
 * parent dies. If the guard itself is killed, the kernel kills the child's process group.
 * It also suspends them all at a deadline, which therefore holds even if the parent is frozen.
 */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

/* Call in the forked process, with all signals blocked. Children get the `open_files` limit. */
__attribute__((noreturn)) void guard_main(int socket, struct rlimit open_files);

/* The same for a child that this process has already, which leads a group. It takes no other. */
__attribute__((noreturn)) void guard_existing_child(int socket, pid_t child);
