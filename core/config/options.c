#include "core/config/options.h"

#include <argp.h>
#include <errno.h>
#include <stdlib.h>

/* argp wants a key for each option; those with no letter get one past all characters. */
enum {
    FIRST_LONG_KEY = 0x1000
};

struct parse {
    struct argp_option *options;
    const struct option_spec **specs; /* of each of `options`; NULL for a title */
    size_t count;
    const char *title; /* of the last table */
    struct command_line *line;
};

static void add_option(struct parse *parse, struct argp_option option,
                       const struct option_spec *spec)
{
    parse->options = reallocate(parse->options, parse->count + 1, sizeof option);
    parse->specs = reallocate(parse->specs, parse->count + 1, sizeof(const struct option_spec *));
    parse->options[parse->count] = option;
    parse->specs[parse->count++] = spec;
}

static void add_table(struct parse *parse, const struct option_table *table)
{
    if (!span_equals(span_of(table->title), span_of(parse->title)))
        add_option(parse, (struct argp_option){.doc = table->title}, NULL);
    parse->title = table->title;
    for (const struct option_spec *spec = table->specs; spec->name; spec++) {
        struct argp_option option = {
            .name = spec->name,
            .key = spec->letter ? spec->letter : FIRST_LONG_KEY + (int)parse->count,
            .arg = spec->value_name,
            .doc = spec->help,
        };
        add_option(parse, option, spec);
    }
}

static error_t on_argument(int key, char *value, struct argp_state *state)
{
    struct parse *parse = state->input;
    struct command_line *line = parse->line;

    if (key == ARGP_KEY_ARG) {
        line->words[line->word_count++] = value;
        return 0;
    }
    if (key == 'h')
        argp_state_help(state, stdout, ARGP_HELP_STD_HELP);
    for (size_t i = 0; i < parse->count; i++) {
        if (parse->specs[i] && parse->options[i].key == key) {
            line->flags[line->flag_count++] =
                (struct flag){parse->specs[i], value ? value : "true"};
            return 0;
        }
    }
    return ARGP_ERR_UNKNOWN;
}

static void print_version(FILE *stream, UNUSED struct argp_state *state)
{
    fprintf(stream, "%s (queue-work) " VERSION "\n", program_invocation_short_name);
}

void command_line_parse(const struct command_syntax *syntax, int argc, char **argv,
                        struct command_line *line)
{
    struct parse parse = {.line = line};
    size_t max_flags = 0;
    int own_count = 0;

    /* "-q0" is two flags, so the length of the arguments bounds their number. */
    for (; own_count < argc && strcmp(argv[own_count], "--") != 0; own_count++)
        max_flags += argv[own_count][0] == '-' ? strcspn(argv[own_count], "=") : 0;
    *line = (struct command_line){
        .flags = allocate(max_flags, sizeof(struct flag)),
        .words = allocate((size_t)argc + 1, sizeof(char *)),
        .command = own_count < argc ? argv + own_count + 1 : NULL,
    };

    for (const struct option_table *const *table = syntax->tables; *table; table++)
        add_table(&parse, *table);
    add_option(&parse, (struct argp_option){.key = 'h', .flags = OPTION_HIDDEN}, NULL);
    add_option(&parse, (struct argp_option){0}, NULL);

    struct argp argp = {
        .options = parse.options,
        .parser = on_argument,
        .args_doc = syntax->usage,
        .doc = syntax->summary,
    };
    argp_program_version_hook = print_version;
    if (syntax->name)
        argv[0] = (char *)syntax->name;
    argp_parse(&argp, own_count, argv, ARGP_IN_ORDER, NULL, &parse);
    free(parse.options);
    free(parse.specs);
}

void command_line_free(struct command_line *line)
{
    free(line->flags);
    free(line->words);
}

int command_line_apply(const struct command_line *line, const struct option_table *table,
                       void *target, struct error *error)
{
    for (const struct flag *flag = line->flags; flag < line->flags + line->flag_count; flag++) {
        if (option_find(table, flag->spec->name) == flag->spec &&
            option_apply(flag->spec, flag->value, target, error) < 0) {
            error_prefix(error, "--%s", flag->spec->name);
            return -1;
        }
    }
    return 0;
}

const char *command_line_value(const struct command_line *line, const char *name)
{
    for (size_t i = line->flag_count; i-- > 0;)
        if (strcmp(line->flags[i].spec->name, name) == 0)
            return line->flags[i].value;
    return NULL;
}

const struct option_spec *option_find(const struct option_table *table, const char *name)
{
    for (const struct option_spec *spec = table->specs; spec->name; spec++)
        if (strcmp(spec->name, name) == 0)
            return spec;
    return NULL;
}

int option_apply(const struct option_spec *spec, const char *text, void *target,
                 struct error *error)
{
    return spec->read(text, (char *)target + spec->offset, error);
}
