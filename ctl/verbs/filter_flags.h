/* The flags that choose among waiting or failed jobs. */
#pragma once

#include "core/config/options.h"

/* Fills a struct job_filter. */
extern const struct option_table filter_options;
