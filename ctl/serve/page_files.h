/* The files of page/, which the build embeds. */
#pragma once

#include "base/span.h"

struct page_file {
    const char *path; /* "/app.js" */
    struct span content;
};

extern const struct page_file page_files[]; /* ends in a zeroed one */
