#include "core/startup/location.h"

#include "base/buffer.h"
#include "core/laravel/ask.h"
#include "proto/keys.h"

#include <event2/http.h>
#include <stdlib.h>

struct location_flags {
    struct laravel_choice laravel; /* first, so that laravel_options fills one alone */
    const char *url;
    const char *prefix;
    const char *config;
    const char *url_variable; /* `url` is this very pointer, unless a flag has replaced it */
    const char *prefix_variable;
};

#define FIELD(name) offsetof(struct location_flags, name)

enum {
    FIRST_LARAVEL_SPEC = 3
};

static const struct option_spec specs[] = {
    {"redis", "URL", option_text, FIELD(url),
     "The server (default: REDIS_URL, else the application's, else redis://127.0.0.1:6379)", 0},
    {"prefix", "TEXT", option_any_text, FIELD(prefix),
     "What goes before every key (default: REDIS_PREFIX, else the application's)", 0},
    {"config", "FILE", option_text, FIELD(config),
     "The file of settings (default: ./" DEFAULT_CONFIG ")", 0},
    [FIRST_LARAVEL_SPEC] = {"laravel", "DIR", option_text, FIELD(laravel.folder),
                            "The Laravel application (default: here, if ./artisan exists)", 0},
    {"connection", "NAME", option_text, FIELD(laravel.connection),
     "Laravel's queue connection (default: the application's own)", 0},
    {"php", "PROGRAM", option_text, FIELD(laravel.php),
     "The PHP that runs the application (default: php)", 0},
    {0},
};

const struct option_table location_options = {"Where the queues are:", specs};
const struct option_table laravel_options = {NULL, specs + FIRST_LARAVEL_SPEC};

/* Laravel's .env files write "null" for what is not set. */
static const char *variable(const char *name, const char *fallback)
{
    const char *value = getenv(name);
    return value && *value && strcmp(value, "null") != 0 ? value : fallback;
}

static void add_url_encoded(struct buffer *url, const char *text)
{
    char *encoded = allocated(evhttp_uriencode(text, -1, 0));
    buffer_add(url, span_of(encoded));
    free(encoded);
}

static char *url_from_laravel_variables(void)
{
    const char *host = variable("REDIS_HOST", "127.0.0.1");
    const char *port = variable("REDIS_PORT", "6379");
    const char *password = variable("REDIS_PASSWORD", NULL);
    const char *database = variable("REDIS_DB", "0");

    /* Kubernetes sets REDIS_PORT=tcp://ADDRESS:PORT for a service that is named redis. */
    if (span_starts_with(span_of(port), SPAN("tcp://")))
        port = strrchr(port, ':') + 1;

    const char *scheme_end = strstr(host, "://");
    bool is_tls = span_starts_with(span_of(host), SPAN("tls://"));
    host = scheme_end ? scheme_end + 3 : host;

    struct buffer url = {0};
    buffer_add(&url, span_of(*host == '/' ? "unix://" : is_tls ? "rediss://" : "redis://"));
    if (password) {
        add_url_encoded(&url, variable("REDIS_USERNAME", ""));
        buffer_add_byte(&url, ':');
        add_url_encoded(&url, password);
        buffer_add_byte(&url, '@');
    }
    if (*host == '/')
        buffer_printf(&url, "%s?db=%s", host, database);
    else if (strchr(host, ':') && *host != '[')
        buffer_printf(&url, "[%s]:%s/%s", host, port, database);
    else
        buffer_printf(&url, "%s:%s/%s", host, port, database);
    return url.data;
}

/* Leaves a value that is already there. */
static int fill_from_config(const struct document *config, const char *key, const char **value,
                            struct error *error)
{
    const struct node *node = config_section(config, key);
    const char *text = node ? config_text(node, error) : NULL;

    if (!*value)
        *value = text;
    return node && !text ? -1 : 0;
}

int location_choose_laravel(const struct command_line *line, const struct document *config,
                            struct laravel_choice *choice, struct error *error)
{
    const struct node *folder = config_section(config, "laravel");
    const struct node *php = config_section(config, "php");

    if (command_line_apply(line, &laravel_options, choice, error) < 0 ||
        (!choice->folder && folder && !(choice->folder = config_path(folder, error))) ||
        (!choice->php && php && !(choice->php = config_program(php, error))))
        return -1;
    return fill_from_config(config, "connection", &choice->connection, error);
}

/* What the application makes of REDIS_URL, and then of REDIS_PREFIX, is more than they say. */
static void yield_variables(struct location_flags *given, const struct laravel_app *app)
{
    if (!app->uses_redis_url || given->url != given->url_variable)
        return;
    given->url = NULL;
    if (given->prefix == given->prefix_variable)
        given->prefix = NULL;
}

static int fill_from_laravel(struct location_flags *given, const struct laravel_app *app,
                             const struct location_hints *hints, struct error *error)
{
    bool is_complete = given->url && given->prefix;

    yield_variables(given, app);
    given->url = given->url ? given->url : app->url;
    given->prefix = given->prefix ? given->prefix : app->prefix;

    bool takes_any_driver =
        is_complete || (hints->is_for_locks && (given->url || app->url_refusal));
    if (!takes_any_driver && laravel_check_served(app, error) < 0)
        return -1;
    if (!given->url)
        return fail(error, EX_CONFIG, "%s: config/database.php: %s; change that, or give --redis",
                    app->folder, app->url_refusal);
    return 0;
}

static int consult_laravel(struct location_flags *given, const struct location_hints *hints,
                           struct location *location, struct error *error)
{
    bool is_named = given->laravel.folder || given->laravel.connection;
    bool is_needed = is_named || !given->url || !given->prefix;

    if (!given->laravel.folder) {
        given->laravel.folder = hints->folder ? hints->folder : ".";
        if (!is_named && !laravel_is_in(given->laravel.folder))
            return 0;
        if (config_trust_folder(given->laravel.folder, "artisan", error) < 0)
            return is_needed ? -1 : 0;
    }

    struct laravel_app *app = location->app = laravel_open(&given->laravel, error);
    if (!app)
        return -1;
    if (is_needed || given->url == given->url_variable)
        return laravel_locate(app, error) < 0 ? -1 : fill_from_laravel(given, app, hints, error);

    /* It can tell how its keys are spelled. If it cannot, workers still find every job. */
    if (hash_tag_of(span_of(given->prefix)).data)
        laravel_locate(app, &(struct error){0});
    return 0;
}

int location_resolve_for(const struct command_line *line, const struct document *config,
                         const struct location_hints *hints, struct location *location,
                         struct error *error)
{
    struct location_flags given = {0};

    given.url = given.url_variable = variable("REDIS_URL", NULL);
    given.prefix = given.prefix_variable = variable("REDIS_PREFIX", NULL);
    *location = (struct location){0};
    if (hints->laravel)
        given.laravel = *hints->laravel;
    if (command_line_apply(line, &location_options, &given, error) < 0 ||
        fill_from_config(config, "redis", &given.url, error) < 0 ||
        fill_from_config(config, "prefix", &given.prefix, error) < 0 ||
        location_choose_laravel(line, config, &given.laravel, error) < 0 ||
        consult_laravel(&given, hints, location, error) < 0)
        return -1;
    location->url = given.url ? text_copy(given.url) : url_from_laravel_variables();
    location->prefix = text_copy(given.prefix ? given.prefix : "");
    return 0;
}

int location_resolve_with_hints(const struct command_line *line, const struct location_hints *hints,
                                struct location *location, struct error *error)
{
    struct document *config;

    *location = (struct location){0};
    if (config_open(line, &config, error) < 0)
        return -1;
    int status = location_resolve_for(line, config, hints, location, error);
    document_free(config);
    return status;
}

int location_resolve(const struct command_line *line, struct location *location,
                     struct error *error)
{
    return location_resolve_with_hints(line, &(struct location_hints){0}, location, error);
}

const char *location_queues(const struct laravel_app *app, const char *given)
{
    if (given)
        return laravel_forward(app, given);
    if (!app)
        return DEFAULT_QUEUE;
    return app->queue ? app->queue : variable("REDIS_QUEUE", DEFAULT_QUEUE);
}

void location_free(struct location *location)
{
    free(location->url);
    free(location->prefix);
}

struct store *location_new_store(const struct location *location, struct event_base *base,
                                 int64_t timeout_ms, struct error *error)
{
    struct store *store = store_new(base, location->url, location->prefix, timeout_ms, error);

    if (store && location->app) {
        store->app = location->app;
        store->adds_braces = location->app->adds_braces;
    }
    return store;
}

struct store *location_connect(struct event_base *base, const struct command_line *line,
                               struct error *error)
{
    struct location location;
    if (location_resolve(line, &location, error) < 0)
        return NULL;

    struct store *store = location_new_store(&location, base, STORE_TIMEOUT_MS, error);
    location_free(&location);
    if (store && redis_connect_and_wait(store->redis, error) < 0) {
        store_free(store);
        return NULL;
    }
    return store;
}
