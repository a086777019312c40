#include "core/config/verbs.h"

#include "base/buffer.h"

#include <errno.h>
#include <stdlib.h>

void verb_syntax_add(struct verb_syntax *verb, const struct option_table *table)
{
    size_t count = 0;

    while (verb->tables[count])
        count++;
    if (count == MAX_VERB_TABLES)
        abort();
    verb->tables[count] = table;
}

static int index_of(const struct verb_set *set, const char *name)
{
    for (size_t i = 0; i < set->count; i++)
        if (strcmp(set->syntax_of(i).name, name) == 0)
            return (int)i;
    return -1;
}

static bool is_followed_by_value(const struct verb_set *set, const char *argument)
{
    for (size_t i = 0; i < set->count && span_starts_with(span_of(argument), SPAN("--")); i++) {
        struct verb_syntax verb = set->syntax_of(i);

        verb_syntax_add(&verb, set->common);
        for (const struct option_table *const *table = verb.tables; *table; table++) {
            const struct option_spec *spec = option_find(*table, argument + 2);
            if (spec)
                return spec->value_name;
        }
    }
    return false;
}

/* The verb decides which flags there are, so it is looked for before they are parsed. */
static int index_among(const struct verb_set *set, int argc, char **argv)
{
    int index = -1;

    for (int i = 1; i < argc && index < 0 && strcmp(argv[i], "--") != 0; i++) {
        index = index_of(set, argv[i]);
        i += is_followed_by_value(set, argv[i]);
    }
    return index;
}

static void describe_all(const struct verb_set *set, struct buffer *summary)
{
    buffer_printf(summary, "%s\n", set->summary);
    for (size_t i = 0; i < set->count; i++)
        buffer_printf(summary, "\n  %-9s  %s", set->syntax_of(i).name, set->syntax_of(i).summary);
    buffer_printf(summary, "\v`%s VERB --help` lists a verb's own options.",
                  program_invocation_short_name);
}

const struct command_syntax *verbs_syntax(const struct verb_set *set, int argc, char **argv)
{
    /* Static, because --help exits with them in use. */
    static struct buffer name, summary;
    static struct verb_syntax verb;
    static struct command_syntax syntax;
    int index = index_among(set, argc, argv);

    buffer_add(&name, span_of(program_invocation_short_name));
    if (index < 0) {
        verb = (struct verb_syntax){.operands = "VERB [ARGUMENT...]"};
        describe_all(set, &summary);
    } else {
        verb = set->syntax_of((size_t)index);
        buffer_printf(&name, " %s", verb.name);
        buffer_printf(&summary, "%s.", verb.summary);
    }
    verb_syntax_add(&verb, set->common);
    if (verb.details)
        buffer_printf(&summary, "\v%s", verb.details);
    syntax = (struct command_syntax){verb.operands, buffer_text(&summary), verb.tables,
                                     buffer_text(&name)};
    return &syntax;
}

int verbs_find(const struct verb_set *set, const struct command_line *line, struct error *error)
{
    const char *program = program_invocation_short_name;

    if (line->word_count == 0)
        return fail(error, EX_USAGE, "say what to do, as in `%s %s`: --help lists all", program,
                    set->usual_verb);

    int index = index_of(set, line->words[0]);
    if (index < 0)
        return fail(error, EX_USAGE, "\"%s\" is no verb: --help lists them", line->words[0]);

    struct verb_syntax verb = set->syntax_of((size_t)index);
    size_t count = line->word_count - 1;
    if (count >= verb.least_operands && count <= verb.max_operands &&
        (verb.takes_command ? line->command && *line->command : !line->command))
        return index;
    return fail(error, EX_USAGE, "usage: %s %s [OPTION...]%s%s\n`%s %s --help` lists its options",
                program, verb.name, verb.operands ? " " : "", verb.operands ? verb.operands : "",
                program, verb.name);
}
