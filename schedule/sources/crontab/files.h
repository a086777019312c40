/* Finds and reads the crontabs that flags name, by cron's rules for a folder. */
#pragma once

#include "schedule/sources/crontab/crontab.h"

/* `path` is a file, a folder, or - for stdin. The format may be unknown. */
int crontab_read_path(struct crontab_set *set, const char *path, enum crontab_format format,
                      struct error *error);
