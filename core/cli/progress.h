/* The text of a progress bar. */
#pragma once

#include "base/buffer.h"

struct progress_figures {
    int64_t ended; /* failed ones too */
    int64_t failed;
    int64_t total;
    bool may_grow; /* the total may, so the end cannot be foreseen */
    double per_second;
};

/* Adds "[#####---------------] 25/100, 2 failed, 12.5/s, 6s left". */
void progress_add_bar(struct buffer *out, const struct progress_figures *progress);
