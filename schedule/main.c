#include "core/cli/table.h"
#include "core/config/verbs.h"
#include "core/laravel/release.h"
#include "core/startup/location.h"
#include "core/startup/program.h"
#include "schedule/sources/laravel_source.h"
#include "schedule/verbs/verb.h"

#include <unistd.h>

enum need {
    NEEDS_NOTHING,
    NEEDS_REDIS,
    TAKES_TASKS, /* if there are any */
    NEEDS_TASKS, /* to run them, with a log */
};

struct verb {
    verb_body *run;
    enum need need;
    struct verb_syntax syntax;
};

#define FIELD(name) offsetof(struct verb_settings, name)

static const struct option_table grace_option = {
    "Stopping:",
    ONE_OPTION("grace", "DURATION", option_duration, FIELD(grace_ms),
               "How long tasks may go on after TERM, as in 30s or 5m (default: no limit)"),
};

static const struct option_table json_option = {
    "Options:",
    ONE_OPTION("json", NULL, option_switch, FIELD(log.is_json), "Print JSON Lines"),
};

static const struct option_table history_option = {
    "Options:",
    ONE_OPTION("count", "N", option_positive, FIELD(count), "How many events (default: 50)"),
};

static const struct option_table wait_option = {
    "Options:",
    ONE_OPTION("wait", "DURATION", option_duration, FIELD(wait_ms),
               "How long to wait for the lock, as in 30s or 5m (default: 0)"),
};

static const struct option_table next_options = {
    "Options:",
    (const struct option_spec[]){
        {"count", "N", option_positive, FIELD(count), "How many instants (default: 5)", 0},
        {"timezone", "ZONE", option_text, FIELD(zone), "The zone (default: UTC)", 0},
        {"from", "TIME", option_text, FIELD(from), "Start after TIME (default: now)", 0},
        {0},
    },
};

static const struct option_table *const own_options[] = {
    &grace_option, &json_option, &history_option, &wait_option, &next_options,
};

static const struct verb verbs[] = {
    {verb_work,
     NEEDS_TASKS,
     {.name = "work",
      .summary = "Stay up and run the timetable",
      .details = "The tasks are those of queue.yaml and of the Laravel application, or of "
                 "--crontab. HUP reloads them. TERM stops after the running tasks, and a second "
                 "one stops those too.",
      .tables = {&source_options, &grace_option, &log_options}}},
    {verb_run,
     NEEDS_TASKS,
     {.name = "run",
      .summary = "Run this minute's tasks, from cron",
      .details = "It stays until they end. A second one in the same minute runs nothing again.",
      .tables = {&source_options, &grace_option, &log_options}}},
    {verb_list,
     TAKES_TASKS,
     {.name = "list",
      .summary = "Show next runs, last outcomes and locks",
      .details = "With no file, it shows the tasks that schedulers have had in the last 150 s.",
      .tables = {&source_options, &json_option}}},
    {verb_test,
     NEEDS_TASKS,
     {.name = "test",
      .operands = "NAME",
      .least_operands = 1,
      .max_operands = 1,
      .summary = "Run a task now",
      .details = "It has its lock and hooks, but no filters or pauses. Exits 1 if it fails, and 75 "
                 "if it would overlap.",
      .tables = {&source_options, &log_options}}},
    {verb_history,
     NEEDS_REDIS,
     {.name = "history",
      .operands = "[NAME]",
      .max_operands = 1,
      .summary = "Show what happened lately",
      .details = "The newest comes first. --json adds a failure's last output.",
      .tables = {&history_option, &json_option}}},
    {verb_pause,
     TAKES_TASKS,
     {.name = "pause",
      .operands = "[NAME]",
      .max_operands = 1,
      .summary = "Start no tasks, or not this one, on any host",
      .tables = {&source_options}}},
    {verb_resume,
     NEEDS_REDIS,
     {.name = "resume",
      .operands = "[NAME]",
      .max_operands = 1,
      .summary = "End the pause of the schedule, or of one task"}},
    {verb_interrupt,
     NEEDS_REDIS,
     {.name = "interrupt", .summary = "End the repeats of each `run` that is under way"}},
    {verb_unlock,
     NEEDS_REDIS,
     {.name = "unlock",
      .operands = "NAME",
      .least_operands = 1,
      .max_operands = 1,
      .summary = "Free a lock, which stops its holder",
      .details = "NAME@@HOST is the lock of a task that another host runs for itself."}},
    {verb_next,
     NEEDS_NOTHING,
     {.name = "next",
      .operands = "EXPRESSION",
      .least_operands = 1,
      .max_operands = SIZE_MAX, /* so that check_operand can ask for quotes */
      .summary = "Print a cron expression's next instants",
      .details = "It needs no Redis. Put the expression in quotes: '30 2 * * mon-fri'.",
      .tables = {&next_options, &json_option}}},
    {verb_lock,
     NEEDS_REDIS,
     {.name = "lock",
      .operands = "NAME -- COMMAND...",
      .least_operands = 1,
      .max_operands = 1,
      .takes_command = true,
      .summary = "Run a command under a lock that all hosts share",
      .details =
          "Exits with the command's status, or with 75 if the lock is held or is taken away.",
      .tables = {&wait_option}}},
};

static struct verb_syntax syntax_of(size_t index)
{
    return verbs[index].syntax;
}

static const struct verb_set verb_set = {
    .summary = "Run commands and push jobs on a timetable, across machines.",
    .usual_verb = "work",
    .common = &location_options,
    .count = COUNT_OF(verbs),
    .syntax_of = syntax_of,
};

static int check_operand(const struct command_line *line, struct error *error)
{
    if (line->word_count > 2)
        return fail(error, EX_USAGE, "put the expression in quotes: next '*/5 * * * *'");
    if (line->word_count == 2 && !*line->words[1])
        return fail(error, EX_USAGE, "the argument of %s is empty: is a variable unset?",
                    line->words[0]);
    return 0;
}

static int read_flags(const struct command_line *line, struct verb_settings *settings,
                      struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(own_options); i++)
        if (command_line_apply(line, own_options[i], settings, error) < 0)
            return -1;
    return command_line_apply(line, &log_options, &settings->log, error);
}

/* The verb reports it, or waits, if Redis is away. */
static void add_laravel_source(const struct verb *verb, struct invocation *call)
{
    struct laravel_source_spec spec = {
        .store = call->context.store,
        .is_connected = invocation_connect(call, &(struct error){0}) == 0,
        .children = &call->context.children,
        .environment = command_line_value(call->line, "env"),
        .start = call->start,
        .is_for_display = verb->need != NEEDS_TASKS,
    };

    if (verb->run == verb_work)
        release_watch(call->app);
    call->source = laravel_source_new(&spec, call->source);
}

static int open_tasks(const struct verb *verb, const struct command_line *line,
                      struct document *config, struct invocation *call, struct error *error)
{
    if (source_open(line, config, verb->need != NEEDS_TASKS, &call->source, error) < 0)
        return -1;
    if (call->app)
        add_laravel_source(verb, call);
    if (call->source)
        call->timetable = source_load_and_wait(call->source, call->context.base, error);
    else if (verb->need == NEEDS_TASKS)
        error_set(error, EX_CONFIG,
                  "there are no tasks: put a schedule: section in ./" DEFAULT_CONFIG
                  ", or give --config=FILE, --crontab=FILE or --laravel=DIR");
    else
        return 0;
    return call->timetable ? 0 : -1;
}

/* PID 1 never gets a signal that it does not handle, and loading the timetable takes a while. */
static void quit(UNUSED int signal)
{
    _exit(EX_OK);
}

static int prepare(const struct verb *verb, const struct command_line *line,
                   struct invocation *call, struct error *error)
{
    struct context *context = &call->context;
    struct location location = {0};
    struct document *config = NULL;

    if (verb->run == verb_work) {
        signal(SIGTERM, quit);
        release_find_link(line);
    }
    context->guards = guards_new(context->base, source_is_crontabs(line), error);
    context->children.guards = context->guards;
    if (context->guards && config_open(line, &config, error) == 0 &&
        location_resolve_for(line, config, &(struct location_hints){.is_for_locks = true},
                             &location, error) == 0)
        context->store = location_new_store(&location, context->base,
                                            lease_redis_timeout_ms(LOCK_LEASE_MS), error);
    call->app = source_is_crontabs(line) ? NULL : location.app;
    location_free(&location);
    context->history = history_new(context->base, context->store, &context->outage);
    if (!context->store || verb->need == NEEDS_REDIS) {
        document_free(config);
        return context->store ? 0 : -1;
    }
    if (open_tasks(verb, line, config, call, error) < 0)
        return -1;
    return verb->need == NEEDS_TASKS ? log_open(context->base, &call->settings.log, error) : 0;
}

static void clean_up(struct invocation *call)
{
    if (call->source)
        call->source->free(call->source);
    store_free(call->context.store);
    history_free(call->context.history);
    timetable_release(call->timetable);
    children_free(&call->context.children);
    guards_free(call->context.guards);
}

static int run(const struct command_line *line, struct event_base *base, struct error *error)
{
    int index = verbs_find(&verb_set, line, error);
    if (index < 0)
        return -1;

    const struct verb *verb = &verbs[index];
    struct invocation call = {
        .line = line,
        .settings = {.grace_ms = -1, .zone = UTC_ZONE},
        .operand = line->words[1],
        .command = line->command,
        .start = unix_ms() / 1000,
        .context.base = base,
    };
    bool is_ready = check_operand(line, error) == 0 &&
                    read_flags(line, &call.settings, error) == 0 &&
                    (verb->need == NEEDS_NOTHING || prepare(verb, line, &call, error) == 0);
    int status = is_ready && verb->run(&call, error) == 0 ? output_check(error) : -1;

    clean_up(&call);
    return status;
}

int main(int argc, char **argv)
{
    return program_main(verbs_syntax(&verb_set, argc, argv), argc, argv, run);
}
