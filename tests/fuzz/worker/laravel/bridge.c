/* Any line from the PHP bridge is refused, or read as something sane. */
#include "worker/laravel/bridge.h"
#include "fuzz.h"

static void fuzz(struct span input)
{
    struct bridge_line line;

    if (bridge_line_parse(input, &line))
        require(line.tag >= 0 && line.outcome.delay_ms >= 0 && line.queues.size < input.size);
}
