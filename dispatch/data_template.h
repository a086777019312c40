/* Turns dispatch's arguments, and a line of input, into a job's data. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum data_template_input {
    INPUT_NONE,
    INPUT_JSON, /* it is the data, to which the pairs are added */
    INPUT_TEXT, /* it fills {}, {.}, {/} and {/.} */
};

/* Fill in the first five and zero the rest. Release with data_template_free. */
struct data_template {
    enum data_template_input input;
    char *const *pairs;     /* key=text and key:=JSON; ends in NULL */
    char *const *command;   /* in their place; ends in NULL */
    const char *folder;     /* of the command */
    const char *unique_key; /* to fill for each line, or NULL */

    bool appends_input; /* to a command that has no {} */
    struct buffer data;
    struct buffer word;
};

/* Checks all that does not depend on the input. */
int data_template_prepare(struct data_template *data_template, struct error *error);

/* The data is good until the next call. */
int data_template_make(struct data_template *data_template, struct span input, struct span *data,
                       struct error *error);

/* The unique key for a line of text, good until the next call here. */
const char *data_template_make_key(struct data_template *data_template, struct span input);

void data_template_free(struct data_template *data_template);
