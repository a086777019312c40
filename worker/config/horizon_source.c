#include "worker/config/horizon_source.h"

#include "base/clock.h"
#include "core/daemon/log.h"
#include "core/laravel/horizon.h"
#include "core/startup/location.h"

const struct option_table horizon_options = {
    "With neither pools, --queue nor a handler, the supervisors of config/horizon.php run:",
    ONE_OPTION("environment", "NAME", option_text, offsetof(struct horizon_source, environment),
               "Those of this environment (default: the application's)"),
};

static bool has_any_pool(const struct horizon_source *source)
{
    const struct node *pools = config_section(source->document, "pools");

    for (size_t i = 0; i < pools->count; i++)
        if (horizon_source_includes(source, &pools->children[i]))
            return true;
    return false;
}

int horizon_source_open(struct horizon_source *source, const struct command_line *line,
                        const struct document *config, json_t *plan, struct error *error)
{
    struct laravel_choice choice = {.environment = command_line_value(line, "env")};

    if (line->command || command_line_value(line, "queue") || command_line_value(line, "jobs"))
        return 0;
    if (command_line_apply(line, &horizon_options, source, error) < 0 ||
        location_choose_laravel(line, config, &choice, error) < 0)
        return -1;

    const struct laravel_app *app = horizon_find_app(&choice);
    if (!app)
        return 0;
    source->connection = line->word_count > 0 ? line->words[0] : choice.connection;
    source->plan = plan ? json_incref(plan) : horizon_ask_plan(app, source->environment, error);
    if (!source->plan || !(source->document = horizon_read_plan(app, source->plan, error)))
        return -1;
    if (!has_any_pool(source))
        horizon_source_close(source);
    return 0;
}

void horizon_source_close(struct horizon_source *source)
{
    json_decref(source->plan);
    document_free(source->document);
    *source = (struct horizon_source){0};
}

bool horizon_source_includes(const struct horizon_source *source, const struct node *pool)
{
    return !source->connection ||
           strcmp(node_member(pool, "connection")->text, source->connection) == 0;
}

void horizon_source_adapt(const struct horizon_source *source, const char *key,
                          const struct command_line *line, struct pool_settings *settings)
{
    const struct node *worker_name =
        node_member(config_section(source->document, "worker_names"), key);

    settings->file = NULL;
    if (!command_line_value(line, "name"))
        settings->worker_name = worker_name->text;

    /* Cron lines rely on this flag to end the worker. */
    if (command_line_value(line, "max-time")) {
        settings->max_time_ms = settings->handler_time_ms;
        settings->handler_time_ms = 0;
    }

    /* The file's minimums yield to a lower --concurrency. */
    if (!command_line_value(line, "min-handlers"))
        settings->min_handlers = smaller(settings->min_handlers, settings->concurrency);
    if (!command_line_value(line, "min-per-queue") && settings->weights.count > 0)
        settings->min_per_queue = smaller(settings->min_per_queue,
                                          settings->concurrency / (int64_t)settings->weights.count);
}

void horizon_source_log(const struct horizon_source *source)
{
    const json_t *warnings = json_object_get(source->plan, "warnings");

    if (!source->plan)
        return;
    log_info("the pools are the supervisors of %s, for the environment %.*s",
             source->document->path, SPAN_ARGS(json_get_text(source->plan, "environment")));
    for (size_t i = 0; i < json_array_size(warnings); i++)
        log_warning("%s: %.*s", source->document->path,
                    SPAN_ARGS(json_span(json_array_get(warnings, i))));
}
