/* What every program's main does. */
#pragma once

#include "core/config/options.h"
#include "core/loop/loop.h"

/* Returns 0, or -1 with the error. An error with an empty message only sets the exit status. */
typedef int program_body(const struct command_line *line, struct event_base *base,
                         struct error *error);

/* Parses the flags, runs the body, closes the log and returns the exit status. */
int program_main(const struct command_syntax *syntax, int argc, char **argv, program_body *body);
