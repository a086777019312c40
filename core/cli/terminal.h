#pragma once

#include <stdbool.h>

#define COLOUR_RED "\x1b[31m"
#define COLOUR_GREEN "\x1b[32m"
#define COLOUR_YELLOW "\x1b[33m"
#define COLOUR_BOLD "\x1b[1m"
#define COLOUR_OFF "\x1b[0m"

/* Only on a terminal, and not under NO_COLOR. */
bool terminal_wants_colour(int fd);
