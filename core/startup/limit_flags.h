/* The settings of `queue-ctl limit`. */
#pragma once

#include "core/config/options.h"
#include "core/store/queue/settings/limits.h"

/* Fills a struct limit_settings that starts as LIMITS_UNCHANGED. */
extern const struct option_table limit_option_table;

option_reader option_group; /* const char *: a group's name, which may be empty */
