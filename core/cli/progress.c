#include "core/cli/progress.h"

#include "base/units.h"

#include <inttypes.h>

enum {
    BAR_WIDTH = 20
};

void progress_add_bar(struct buffer *out, const struct progress_figures *progress)
{
    int64_t filled = progress->total > 0 ? progress->ended * BAR_WIDTH / progress->total : 0;
    int64_t left = progress->total - progress->ended;

    buffer_add_byte(out, '[');
    for (int64_t i = 0; i < BAR_WIDTH; i++)
        buffer_add_byte(out, i < filled ? '#' : '-');
    buffer_printf(out, "] %" PRId64 "/%" PRId64 "%s, %" PRId64 " failed, %.*f/s", progress->ended,
                  progress->total, progress->may_grow ? "+" : "", progress->failed,
                  progress->per_second < 100, progress->per_second);
    if (left > 0 && !progress->may_grow && progress->per_second > 0) {
        int64_t seconds = (int64_t)((double)left / progress->per_second + 0.999);
        buffer_printf(out, ", %s left", duration_text(seconds * 1000).text);
    }
}
