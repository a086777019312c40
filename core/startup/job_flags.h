/* The flags that describe a new job, which queue.yaml's tasks accept too. */
#pragma once

#include "core/config/options.h"
#include "proto/job/job_options.h"

/* Fills a struct job_options. */
extern const struct option_table job_option_table;
