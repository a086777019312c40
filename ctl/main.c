#include "core/cli/table.h"
#include "core/startup/location.h"
#include "core/startup/program.h"
#include "core/store/queue/spelling.h"
#include "ctl/verbs/verb.h"

#include <err.h>

#define VERB(name) extern const struct verb verb_##name;
#include "ctl/verbs/verbs.def"
#undef VERB

static const struct verb *const verbs[] = {
#define VERB(name) &verb_##name,
#include "ctl/verbs/verbs.def"
#undef VERB
};

#define FIELD(name) offsetof(struct invocation, name)

/* In the order of enum shared_flag. */
static const struct option_table shared_options[] = {
    {"Options:",
     ONE_OPTION("queue", "NAME,...", option_queues, FIELD(queues), "These queues only")},
    {"Options:", ONE_OPTION("json", NULL, option_switch, FIELD(is_json), "Print JSON Lines")},
    {"Options:", ONE_OPTION("force", NULL, option_switch, FIELD(is_forced), "Do not ask first")},
};

static struct verb_syntax syntax_of(size_t index)
{
    const struct verb *verb = verbs[index];
    struct verb_syntax syntax = verb->syntax;

    for (size_t i = 0; i < COUNT_OF(shared_options); i++)
        if (verb->shared_flags & 1U << i)
            verb_syntax_add(&syntax, &shared_options[i]);
    return syntax;
}

static const struct verb_set verb_set = {
    .summary = "Inspect and steer queues, workers and failed jobs.",
    .usual_verb = "status",
    .common = &location_options,
    .count = COUNT_OF(verbs),
    .syntax_of = syntax_of,
};

static int read_flags(const struct verb *verb, struct invocation *call, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(shared_options); i++)
        if (command_line_apply(call->line, &shared_options[i], call, error) < 0)
            return -1;
    if (queue_names_warning(call->queues))
        warnx("%s", queue_names_warning(call->queues));
    for (const struct option_table *const *table = verb->syntax.tables; *table; table++)
        if (command_line_apply(call->line, *table, verb->settings, error) < 0)
            return -1;
    return 0;
}

static int run(const struct command_line *line, struct event_base *base, struct error *error)
{
    int index = verbs_find(&verb_set, line, error);
    if (index < 0)
        return -1;

    const struct verb *verb = verbs[index];
    struct invocation call = {
        .settings = verb->settings,
        .operands = line->words + 1,
        .operand_count = line->word_count - 1,
        .line = line,
        .base = base,
    };
    if (read_flags(verb, &call, error) < 0)
        return -1;
    if (!verb->connects_itself && !(call.store = location_connect(base, line, error)))
        return -1;
    if (call.store)
        call.store->choose_spelling = spelling_follow_jobs;

    int status = verb->run(&call, error) == 0 ? output_check(error) : -1;
    store_free(call.store);
    return status;
}

int main(int argc, char **argv)
{
    return program_main(verbs_syntax(&verb_set, argc, argv), argc, argv, run);
}
