/* Which line of a failed program's output says what went wrong. */
#pragma once

#include "base/span.h"

/*
 * The line that names the error in what Python, PHP, Node, Go, Ruby, Java or Rust print as they
 * die. For any other output, the last line that is no part of a stack trace. May be empty.
 */
struct span error_line_in(struct span output);
