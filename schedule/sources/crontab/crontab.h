/* Crontabs, read as cron reads them. */
#pragma once

#include "schedule/sources/crontab/format.h"
#include "schedule/sources/timetable.h"

/* The crontabs of a timetable. Set the first three and zero the rest; release with
 * crontab_set_free. */
struct crontab_set {
    struct timetable *timetable;
    bool is_on_one_server;
    bool is_for_display; /* so its users need not exist here, nor be ones that we can become */
    void *names;         /* a search tree of those of its tasks */
    struct buffer files; /* the device and inode of each that has been read */
};

struct crontab_file {
    const char *path;
    struct span text;
    enum crontab_format format;
    const char *user; /* whose it is, if it is a user's; NULL for our own */
    bool may_be_empty;
};

/* Adds a task for each entry. */
int crontab_read(struct crontab_set *set, const struct crontab_file *file, struct error *error);

/* The timetable stays. */
void crontab_set_free(struct crontab_set *set);
