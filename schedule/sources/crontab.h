/* A user's crontab, read as cron reads it. */
#pragma once

#include "schedule/sources/timetable.h"

/* The account whose crontab it is. */
struct crontab_user {
    const char *name;
    const char *home;
};

/* This process's. Its strings last until the next look-up of a user. */
struct crontab_user crontab_own_user(void);

/* Adds a task for each command line of `text`, the file that the timetable's document names. */
int crontab_read(struct timetable *timetable, struct span text, struct crontab_user user,
                 bool is_on_one_server, struct error *error);
