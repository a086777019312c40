/* Looks at a booted template from outside, for anything that its forks must not share. */
#pragma once

#include "base/buffer.h"

#include <sys/types.h>

/* Checks the child of this guard. If it is not safe, adds what is in the way, and the remedy. */
bool fork_is_safe(pid_t guard, struct buffer *obstacle);
