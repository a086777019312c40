#include "core/cli/terminal.h"

#include <stdlib.h>
#include <unistd.h>

bool terminal_wants_colour(int fd)
{
    const char *refusal = getenv("NO_COLOR");
    return isatty(fd) && !(refusal && *refusal);
}
