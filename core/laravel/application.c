#include "core/laravel/application.h"

#include "core/config/options.h"
#include "laravel/bridge.h"
#include "proto/keys.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

/* The other side is laravel/main.php. */
#define LOADER(input) "$parts = explode(chr(0), " input "); eval($parts[0]);"

static struct laravel_app *known_apps;

/* What laravel_forward has returned. */
static struct kept_text {
    char *text;
    struct kept_text *next;
} * kept_texts;

bool laravel_is_in(const char *folder)
{
    char *path = text_format("%s/artisan", folder ? folder : ".");
    bool is_there = access(path, F_OK) == 0;

    free(path);
    return is_there;
}

/* By way of $PWD, which still knows the link through which the shell came here. */
static char *absolute(const char *path)
{
    char *here = *path == '/' ? NULL : get_current_dir_name();
    char *whole = !here                    ? text_copy(path)
                  : strcmp(path, ".") == 0 ? text_copy(here)
                                           : text_format("%s/%s", here, path);
    free(here);
    return whole;
}

static bool is_same(const struct laravel_app *a, const struct laravel_app *b)
{
    return strcmp(a->folder, b->folder) == 0 && strcmp(a->php, b->php) == 0 &&
           span_equals(span_of(a->connection), span_of(b->connection)) &&
           span_equals(span_of(a->environment), span_of(b->environment));
}

struct laravel_app *laravel_open(const struct laravel_choice *choice, struct error *error)
{
    const char *folder = choice->folder ? choice->folder : ".";
    const char *php = choice->php ? choice->php : "php";

    if (!laravel_is_in(folder)) {
        error_set(error, EX_CONFIG,
                  "there is no %s/artisan: give --laravel the folder of a Laravel application",
                  folder);
        return NULL;
    }

    struct laravel_app wanted = {
        .folder = absolute(folder),
        .php = strchr(php, '/') ? absolute(php) : text_copy(php),
        .connection = choice->connection ? text_copy(choice->connection) : NULL,
        .environment = choice->environment,
        .last_restart = -1,
        .next = known_apps,
    };
    for (struct laravel_app *app = known_apps; app; app = app->next) {
        if (is_same(app, &wanted)) {
            free(wanted.folder);
            free(wanted.php);
            free(wanted.connection);
            return app;
        }
    }
    known_apps = allocate(1, sizeof *known_apps);
    *known_apps = wanted;
    return known_apps;
}

int laravel_check_served(const struct laravel_app *app, struct error *error)
{
    const char *queue = NULL;

    if (app->refusal)
        return fail(error, EX_CONFIG, "%s: %s", app->folder, app->refusal);
    if (option_queues(app->queue, &queue, error) == 0)
        return 0;
    error->status = EX_CONFIG;
    error_prefix(error, "%s: the queue in config/queue.php", app->folder);
    return -1;
}

static const char *keep_once(struct span text)
{
    struct kept_text *kept = kept_texts;

    while (kept && !span_equals(span_of(kept->text), text))
        kept = kept->next;
    if (!kept) {
        kept = allocate(1, sizeof *kept);
        *kept = (struct kept_text){span_copy(text), kept_texts};
        kept_texts = kept;
    }
    return kept->text;
}

static struct span destination_of(const struct laravel_app *app, const char *queue)
{
    for (size_t i = 0; i < json_array_size(app->forwards); i++) {
        const json_t *forward = json_array_get(app->forwards, i);
        if (span_equals(json_get_text(forward, "from"), span_of(queue)))
            return json_get_text(forward, "to");
    }
    return span_of(queue);
}

const char *laravel_forward(const struct laravel_app *app, const char *queues)
{
    if (!app || !app->forwards)
        return queues;

    char **names = queue_names_split(queues, &(size_t){0});
    struct buffer list = {0};
    for (char **name = names; *name; name++) {
        buffer_add(&list, span_of(name == names ? "" : ","));
        buffer_add(&list, destination_of(app, *name));
    }

    const char *forwarded = keep_once(buffer_span(&list));
    buffer_free(&list);
    texts_free(names);
    return forwarded;
}

static size_t count_words(const char *const *words)
{
    size_t count = 0;

    while (words[count])
        count++;
    return count;
}

static char **command_of(const struct laravel_app *app, const char *const *start,
                         const char *const *rest)
{
    char **argv = allocate(count_words(start) + count_words(rest) + 3, sizeof *argv), **next = argv;

    *next++ = text_copy(*start++);
    if (app->last_restart >= 0) /* for laravel/Release.php */
        *next++ = text_format("-dqueue_work.last_restart=%" PRId64, app->last_restart);
    while (*start)
        *next++ = text_copy(*start++);
    while (*rest)
        *next++ = text_copy(*rest++);
    if (app->environment)
        *next = text_format("--env=%s", app->environment);
    return argv;
}

char **laravel_command(const struct laravel_app *app, const char *const *words)
{
    static const char loader[] = LOADER("stream_get_contents(STDIN)");

    return command_of(app, (const char *[]){app->php, "-r", loader, "--", NULL}, words);
}

char **laravel_template_command(const struct laravel_app *app)
{
    static const char loader[] = LOADER("file_get_contents('php://fd/10')");

    /* Forks share OPcache. Whatever php.ini says for a web server, it must change no behaviour. */
    const char *const start[] = {
        app->php,
        "-dopcache.enable_cli=1",
        "-dopcache.validate_timestamps=1",
        "-dopcache.revalidate_freq=0",
        "-dopcache.file_update_protection=2",
        "-dopcache.enable_file_override=0",
        "-dopcache.save_comments=1",
        "-dopcache.file_cache=",
        "-dopcache.file_cache_only=0",
        "-dopcache.preload=",
        NULL,
    };
    return command_of(
        app, start,
        (const char *[]){"-r", loader, "--", "template", "queue:work", app->connection, NULL});
}

struct span laravel_input(void)
{
    return laravel_bridge;
}
