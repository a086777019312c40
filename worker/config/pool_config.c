#include "worker/config/pool_config.h"

#include "base/clock.h"
#include "core/laravel/ask.h"
#include "worker/config/queues_section.h"

#include <inttypes.h>
#include <stdlib.h>

/* These are the defaults of `artisan queue:work`. */
enum {
    DEFAULT_TIMEOUT_MS = 60000,
    DEFAULT_MEMORY_BYTES = 128 << 20,
};

struct selection {
    const char *pools;
    const char *queues;
};

const struct option_table pool_config_options = {
    "With pools in queue.yaml (--queue selects too, and other flags override the file):",
    (const struct option_spec[]){
        {"pool", "NAME,...", option_text, offsetof(struct selection, pools),
         "Run these pools only (default: all)", 0},
        {0},
    },
};

static bool names_a_handler(const struct command_line *line)
{
    return line->command || command_line_value(line, "jobs") || command_line_value(line, "laravel");
}

static struct pool_spec *add_spec(struct pool_config *config, const char *key,
                                  const struct pool_settings *settings)
{
    config->specs = reallocate(config->specs, config->count + 1, sizeof *config->specs);
    config->specs[config->count] = (struct pool_spec){config, key, *settings, .digest = ""};
    config->specs[config->count].settings.declarations = &config->declarations;
    return &config->specs[config->count++];
}

/* Takes the default queue from `app`, which may be NULL. With no other handler, it runs the jobs.
 */
static int apply_application(struct pool_settings *settings, struct laravel_app *app,
                             struct error *error)
{
    if (app && !settings->handler && !settings->job_folder && !settings->is_resident) {
        if (laravel_locate(app, error) < 0 || laravel_check_served(app, error) < 0)
            return -1;
        settings->app = app;
        if (settings->policy.timeout_ms == UNSET)
            settings->policy.timeout_ms = DEFAULT_TIMEOUT_MS;
        int64_t kill_bytes = settings->memory_kill_bytes = larger(0, settings->memory_kill_bytes);
        if (settings->memory_bytes == UNSET)
            settings->memory_bytes =
                smaller(DEFAULT_MEMORY_BYTES, kill_bytes ? kill_bytes : INT64_MAX);
    }
    settings->queues = location_queues(app, settings->queues);
    return 0;
}

static int complete(struct pool_spec *spec, const struct command_line *line, struct error *error)
{
    struct pool_settings *settings = &spec->settings;
    const struct location_hints hints = {.laravel = &settings->laravel,
                                         .folder = pool_settings_folder(settings)};

    if (command_line_apply(line, &artisan_options, &settings->artisan, error) < 0)
        return -1;
    settings->laravel.environment = settings->artisan.environment;
    spec->config->log.is_quiet |= settings->artisan.is_silent;
    if (line->word_count > 0)
        settings->laravel.connection = line->words[0];
    if (location_resolve_for(line, spec->config->document, &hints, &spec->location, error) < 0 ||
        apply_application(settings, spec->location.app, error) < 0)
        return -1;
    return pool_settings_complete(settings, error);
}

static int add_pool_of_flags(struct pool_config *config, const struct command_line *line,
                             struct error *error)
{
    struct pool_spec *spec = add_spec(config, "", &pool_defaults);

    spec->settings.handler = line->command;
    if (command_line_apply(line, &pool_options, &spec->settings, error) < 0)
        return -1;
    return complete(spec, line, error);
}

static int check_keys(const struct node *pool, struct error *error)
{
    if (!*pool->key || strpbrk(pool->key, ",*") ||
        span_trim(span_of(pool->key)).size < strlen(pool->key))
        return config_fail(pool, error, "a pool's name cannot be empty, or hold a comma or a star");
    for (const struct option_spec *spec = location_options.specs; spec->name; spec++) {
        const struct node *member = node_member(pool, spec->name);
        if (member && !option_find(&laravel_options, spec->name))
            return config_fail(member, error,
                               "pools share this setting: move it to the top of the file");
    }
    return 0;
}

static int read_pool(const struct node *pool, struct pool_settings *settings,
                     struct log_settings *log, struct error *error)
{
    static const char *const own_keys[] = {"handler", NULL};
    const struct config_target targets[] = {{&pool_options, settings},
                                            {&laravel_options, &settings->laravel},
                                            {&log_options, log},
                                            {0}};
    const struct node *handler = node_member(pool, "handler");

    *settings = pool_defaults;
    settings->name = pool->key;
    settings->file = pool->document;
    if (check_keys(pool, error) < 0 || config_apply(pool, targets, own_keys, error) < 0)
        return -1;
    return handler && !(settings->handler = config_command(handler, error)) ? -1 : 0;
}

/* Keeps those of the pool's queues that are wanted, in the order wanted. False if there is none. */
static bool narrow(struct pool_settings *settings, const char *wanted, struct document *config)
{
    const char *served = settings->queues ? settings->queues : DEFAULT_QUEUE;
    struct buffer weights = {0};
    struct buffer kept = {0};
    struct span name;

    for (struct span rest = span_of(wanted); span_split(&rest, ',', &name);) {
        int64_t position = list_position(span_of(served), span_trim(name));
        if (position < 0)
            continue;
        buffer_printf(&kept, "%s%.*s", kept.size > 0 ? "," : "", SPAN_ARGS(span_trim(name)));
        if (position < (int64_t)settings->weights.count)
            buffer_printf(&weights, "%s%" PRId64, weights.size > 0 ? "," : "",
                          number_list_at(&settings->weights, (size_t)position));
    }
    if (kept.size == 0)
        return false;
    buffer_text(&kept);
    settings->queues = document_keep(config, kept.data);
    settings->weights = (struct number_list){0};
    if (weights.size > 0)
        option_positives(document_keep(config, weights.data), &settings->weights,
                         &(struct error){0});
    return true;
}

static int override(struct pool_settings *settings, const struct command_line *line,
                    struct error *error)
{
    const char *queues = settings->queues;

    /* The paths of a handler that is named here start from here. */
    if (names_a_handler(line)) {
        settings->handler = line->command;
        settings->is_resident &= line->command != NULL;
        settings->job_folder = NULL;
        settings->file = NULL;
    }
    if (command_line_apply(line, &pool_options, settings, error) < 0)
        return -1;
    settings->queues = queues;
    settings->handler_jobs = settings->max_jobs;
    settings->handler_time_ms = settings->max_time_ms;
    settings->max_jobs = settings->max_time_ms = 0;
    return 0;
}

/* A process has one log, which any of its pools may describe. */
static int merge_log(struct log_settings *log, const struct log_settings *own,
                     const struct node *pool, struct error *error)
{
    if (own->path && log->path && strcmp(own->path, log->path) != 0)
        return config_fail(node_member(pool, "log"), error,
                           "pools in one process share a log: name the same file, or run each "
                           "with its own `queue-work --pool`");
    log->path = own->path ? own->path : log->path;
    log->is_json |= own->is_json;
    log->is_quiet |= own->is_quiet;
    return 0;
}

static const char *digest_of(const struct pool_spec *spec, const struct node *pool)
{
    struct buffer digest = {0};

    node_add_json(&digest, pool);
    buffer_printf(&digest, "\n%s\n%s\n%s\n%p", pool->document->folder, spec->location.url,
                  spec->location.prefix, (void *)spec->location.app);
    buffer_printf(&digest, "\n%s", spec->settings.worker_name ? spec->settings.worker_name : "");

    size_t count;
    char **queues = queue_names_split(spec->settings.queues, &count);
    for (size_t i = 0; i < count; i++) {
        const char *text = declarations_find(spec->settings.declarations, queues[i]).text;
        buffer_printf(&digest, "\n%s", text ? text : "");
    }
    texts_free(queues);
    return document_keep(pool->document, digest.data);
}

static int add_if_selected(struct pool_config *config, const struct node *pool,
                           const struct command_line *line, const struct selection *selection,
                           struct error *error)
{
    struct pool_settings settings;
    struct log_settings log = {0};

    if (read_pool(pool, &settings, &log, error) < 0)
        return -1;
    if ((selection->pools && list_position(span_of(selection->pools), span_of(pool->key)) < 0) ||
        !horizon_source_includes(&config->horizon, pool) ||
        (selection->queues && !narrow(&settings, selection->queues, config->document)))
        return 0;
    if (override(&settings, line, error) < 0 || merge_log(&config->log, &log, pool, error) < 0)
        return -1;
    if (config->horizon.plan)
        horizon_source_adapt(&config->horizon, pool->key, line, &settings);

    struct pool_spec *spec = add_spec(config, pool->key, &settings);
    if (complete(spec, line, error) < 0) {
        config_prefix_error(pool, error);
        return -1;
    }
    spec->digest = digest_of(spec, pool);
    return 0;
}

static int refuse_selection(const struct node *pools, const char *kind, struct span name,
                            struct error *error)
{
    struct buffer names = {0};

    for (size_t i = 0; i < pools->count; i++)
        buffer_printf(&names, "%s%s", i > 0 ? ", " : "", pools->children[i].key);
    error_set(error, EX_CONFIG, "--%s=%.*s selects none of the pools of %s, which are: %s", kind,
              SPAN_ARGS(name), pools->document->path, buffer_text(&names));
    buffer_free(&names);
    return -1;
}

/* Each name of --pool, or else of --queue, must have found a pool. */
static int check_selection(const struct pool_config *config, const struct node *pools,
                           const char *names, bool are_pools, struct error *error)
{
    struct span name;

    for (struct span rest = span_of(names); names && span_split(&rest, ',', &name);) {
        const struct pool_spec *spec = config->specs, *end = spec + config->count;
        while (spec < end && list_position(span_of(are_pools ? spec->key : spec->settings.queues),
                                           span_trim(name)) < 0)
            spec++;
        if (spec == end)
            return refuse_selection(pools, are_pools ? "pool" : "queue", name, error);
    }
    return 0;
}

static int add_pools(struct pool_config *config, const struct command_line *line,
                     const struct selection *selection, json_t *horizon_plan, struct error *error)
{
    const struct node *pools = config_section(config->document, "pools");

    if (pools && config_expect_mapping(pools, error) < 0)
        return -1;
    if ((!pools || pools->count == 0) &&
        horizon_source_open(&config->horizon, line, config->document, horizon_plan, error) < 0)
        return -1;
    if (config->horizon.plan)
        pools = config_section(config->horizon.document, "pools");
    else if (command_line_value(line, "environment"))
        return fail(error, EX_USAGE,
                    "--environment chooses among the supervisors of config/horizon.php, and they "
                    "do not run here; artisan's flag is --env");
    if (selection->pools && (!pools || pools->count == 0))
        return fail(error, EX_CONFIG, "--pool selects among the pools of %s, and there are none",
                    config->document ? config->document->path : DEFAULT_CONFIG);

    /* A handler on the command line replaces only those of pools that were asked for. */
    bool may_stand_alone = names_a_handler(line) && !selection->pools && !config->horizon.plan;
    bool asks_for_pools = selection->queues || command_line_value(line, "config");
    if (!pools || pools->count == 0 || (may_stand_alone && !asks_for_pools))
        return add_pool_of_flags(config, line, error);

    for (size_t i = 0; i < pools->count; i++)
        if (add_if_selected(config, &pools->children[i], line, selection, error) < 0)
            return -1;
    if (config->count == 0 && may_stand_alone)
        return add_pool_of_flags(config, line, error);

    config->is_from_file = true;
    if (check_selection(config, pools, selection->queues, false, error) < 0)
        return -1;
    return check_selection(config, pools, selection->pools, true, error);
}

struct pool_config *pool_config_read(const struct command_line *line, json_t *horizon_plan,
                                     struct error *error)
{
    struct pool_config *config = allocate(1, sizeof *config);
    struct selection selection = {.queues = command_line_value(line, "queue")};
    struct pool_settings flags = pool_defaults;

    config->users = 1;
    if (command_line_apply(line, &pool_options, &flags, error) < 0 ||
        command_line_apply(line, &pool_config_options, &selection, error) < 0 ||
        config_open(line, &config->document, error) < 0 ||
        queues_section_read(config->document, &config->declarations, error) < 0 ||
        add_pools(config, line, &selection, horizon_plan, error) < 0 ||
        command_line_apply(line, &log_options, &config->log, error) < 0) {
        pool_config_release(config);
        return NULL;
    }

    /* Where the file has no pools, a named application is all that there is to run. */
    bool is_whole_app =
        command_line_value(line, "laravel") && !config_section(config->document, "pools");
    config->is_selection =
        selection.pools || selection.queues || (names_a_handler(line) && !is_whole_app);
    return config;
}

void pool_config_mark_edits(struct pool_config *config, const struct pool_config *previous)
{
    for (size_t i = 0; i < config->declarations.count; i++) {
        struct declaration *declaration = &config->declarations.items[i];
        const char *old = declarations_find(&previous->declarations, declaration->queue).text;
        declaration->is_edited = !old || strcmp(old, declaration->text) != 0;
    }
}

static bool serves(const struct pool_config *config, struct span queue)
{
    for (size_t i = 0; i < config->count; i++)
        if (list_position(span_of(config->specs[i].settings.queues), queue) >= 0)
            return true;
    return false;
}

void pool_config_warn_of_unserved(const struct pool_config *config)
{
    for (size_t i = 0; i < config->declarations.count && !config->is_selection; i++) {
        const char *queue = config->declarations.items[i].queue;
        if (!serves(config, span_of(queue)))
            log_warning("%s declares the queue %s, which no pool here serves: only a worker of "
                        "that queue puts its settings in force",
                        config->document->path, queue);
    }
}

void pool_config_release(struct pool_config *config)
{
    if (!config || --config->users > 0)
        return;
    for (size_t i = 0; i < config->count; i++)
        location_free(&config->specs[i].location);
    free(config->specs);
    horizon_source_close(&config->horizon);
    document_free(config->document);
    free(config);
}
