/* Cuts a crontab into its variables and entries. */
#pragma once

#include "base/span.h"

/* Set `text`, and zero the rest. */
struct crontab_lines {
    struct span text; /* that is still to be read */
    char separator;
    size_t number; /* of the last line */
};

/* NAME=VALUE has the first two, and any other line has the last two. */
struct crontab_line {
    struct span name;
    struct span value;
    struct span times;
    struct span rest; /* a command, perhaps after a user */
};

/* Skips comments and blank lines. False at the end. */
bool crontab_next_line(struct crontab_lines *lines, struct crontab_line *line);

/* Takes the first word off `text`, and the blanks after it. */
struct span crontab_take_word(struct span *text);

/*
 * Takes the options of cronie and the BSDs off a command: -n mails only failures, -q keeps the line
 * out of syslog, and -s forbids the overlap that we never allow.
 */
struct span crontab_take_options(struct span *command);
