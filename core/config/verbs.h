/* The command line of a program that is a set of verbs, each with its own flags and --help. */
#pragma once

#include "core/config/options.h"

enum {
    MAX_VERB_TABLES = 12
};

struct verb_syntax {
    const char *name;
    const char *operands; /* as --help shows them; NULL for none */
    size_t least_operands;
    size_t max_operands;
    bool takes_command;  /* after `--`, where there must then be one */
    const char *summary; /* one short line */
    const char *details; /* below the options; may be NULL */
    const struct option_table *tables[MAX_VERB_TABLES + 1]; /* ends in NULL */
};

/* Adds a table after those that it has. */
void verb_syntax_add(struct verb_syntax *verb, const struct option_table *table);

struct verb_set {
    const char *summary;
    const char *usual_verb;            /* an example, for one who names none */
    const struct option_table *common; /* flags that every verb takes */
    size_t count;
    struct verb_syntax (*syntax_of)(size_t index);
};

/* The syntax of the verb among the arguments, or with none the program's own. Call it once. */
const struct command_syntax *verbs_syntax(const struct verb_set *set, int argc, char **argv);

/* Returns the index of the line's verb; or -1, if there is none or its operands do not fit. */
int verbs_find(const struct verb_set *set, const struct command_line *line, struct error *error);
