/*
 * The job that `dispatch -- PROGRAM` sends. Its data is {"argv":[...],"dir":...}, where each item
 * is a string or, if its bytes are not UTF-8, {"hex":"..."}.
 */
#pragma once

#include "base/buffer.h"

#define COMMAND_JOB "queue-work:command"

struct command {
    char **argv; /* ends in NULL */
    char *dir;   /* or NULL */
};

/* `words` are the program and its arguments, with a NUL between each two. */
void command_add_data(struct buffer *out, struct span words, struct span dir);

/* Reads valid JSON. Returns NULL, or what is wrong. Release with command_free either way. */
const char *command_parse(struct span data, struct command *command);

void command_free(struct command *command);
