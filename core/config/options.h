/* One table of options feeds flags, --help and queue.yaml. */
#pragma once

#include "base/units.h"

/* Reads `text` into the field. Text that it keeps is not copied. */
typedef int option_reader(const char *text, void *field, struct error *error);

struct option_spec {
    const char *name;
    const char *value_name; /* NULL for a switch, which is read as "true" */
    option_reader *read;
    size_t offset; /* of the field, in the struct that the table fills */
    const char *help;
    char letter;
};

struct option_table {
    const char *title;               /* shown once for neighbours that share it */
    const struct option_spec *specs; /* ends in a zeroed one */
};

/* The specs of a table that has only this one, with no letter. */
#define ONE_OPTION(...) ((const struct option_spec[]){{__VA_ARGS__, 0}, {0}})

struct command_syntax {
    const char *usage;                        /* one form a line */
    const char *summary;                      /* text after a \v goes below the options */
    const struct option_table *const *tables; /* ends in NULL */
    const char *name; /* in --help and in errors; NULL for the program's own */
};

struct flag {
    const struct option_spec *spec;
    const char *value;
};

/* The strings are argv's. Release with command_line_free. */
struct command_line {
    struct flag *flags;
    size_t flag_count;
    char **words; /* the other arguments before any `--`; ends in NULL */
    size_t word_count;
    char **command; /* what follows `--`, ending in NULL; NULL if there is no `--` */
};

/* Exits after --help, --version or an unknown flag. */
void command_line_parse(const struct command_syntax *syntax, int argc, char **argv,
                        struct command_line *line);
void command_line_free(struct command_line *line);

/* Reads the flags that belong to `table` into `target`, in order. */
int command_line_apply(const struct command_line *line, const struct option_table *table,
                       void *target, struct error *error);

/* What the last flag of this name was given, unread; NULL if there is none. */
const char *command_line_value(const struct command_line *line, const char *name);

const struct option_spec *option_find(const struct option_table *table, const char *name);
int option_apply(const struct option_spec *spec, const char *text, void *target,
                 struct error *error);

option_reader option_text;      /* const char *, not empty */
option_reader option_any_text;  /* const char * */
option_reader option_switch;    /* bool */
option_reader option_count;     /* int64_t, 0 or more */
option_reader option_positive;  /* int64_t, 1 or more */
option_reader option_duration;  /* int64_t ms */
option_reader option_size;      /* int64_t bytes */
option_reader option_moment;    /* int64_t Unix ms */
option_reader option_backoff;   /* struct backoff, from "1,5,30" or "1s..1h" */
option_reader option_positives; /* struct number_list, from "3,1" */
option_reader option_queue;     /* const char *: one valid name */
option_reader option_queues;    /* const char *: valid names between commas */
