/* The mail that cron sends with a command's output. */
#pragma once

#include "base/error.h"
#include "schedule/sources/timetable.h"

/* What the crontab's variables say so far. Each is absent or empty if it is not set. */
struct mail_settings {
    struct span to;
    struct span from;
    struct span content_type;
    struct span transfer_encoding;
};

/* Takes the variable if it is one of these, and refuses a value that no header could hold. */
int mail_settings_read(struct mail_settings *settings, struct span name, struct span value,
                       struct error *error);

/* Gives the task its `mail_header`, and COMMAND_MAIL if this host has a sendmail. */
void mail_prepare(struct document *document, struct task *task,
                  const struct mail_settings *settings, const char *user);
