/* Turns dispatch's arguments, and an item of input, into a job's data and options. */
#pragma once

#include "base/buffer.h"
#include "dispatch/item.h"
#include "proto/job/job_options.h"

enum data_template_input {
    INPUT_NONE,
    INPUT_JSON, /* it is the data, to which the pairs are added */
    INPUT_TEXT, /* it fills the placeholders */
    INPUT_ROW,  /* both */
};

/* Fill in the first five and zero the rest. Release with data_template_free. */
struct data_template {
    enum data_template_input input;
    char *const *pairs;                /* key=text and key:=JSON; ends in NULL */
    char *const *command;              /* in their place; ends in NULL */
    const char *folder;                /* of the command */
    const struct job_options *options; /* if there is a job for each item; otherwise NULL */

    bool fills_options; /* so each job needs data_template_make_options */
    struct job_options filled_options;
    struct buffer labels[MAX_LISTED_NAMES + 2]; /* their tags, group and unique key */
    struct buffer data;
    struct buffer word;
};

/* Checks all that does not depend on the input. */
int data_template_prepare(struct data_template *data_template, struct error *error);

/* The data is good until the next call. */
int data_template_make(struct data_template *data_template, const struct item *item,
                       struct span *data, struct error *error);

/* The options with their placeholders filled, good until the next call. NULL on failure. */
const struct job_options *data_template_make_options(struct data_template *data_template,
                                                     const struct item *item, struct error *error);

void data_template_free(struct data_template *data_template);
