#include "core/laravel/horizon.h"

#include "core/config/config.h"
#include "core/laravel/ask.h"

#include <stdlib.h>
#include <unistd.h>

#define HORIZON_CONFIG "config/horizon.php"

static bool has_file(const char *folder, const char *name)
{
    char *path = text_format("%s/%s", folder, name);
    bool is_there = access(path, F_OK) == 0;

    free(path);
    return is_there;
}

const struct laravel_app *horizon_find_app(const struct laravel_choice *choice)
{
    struct error ignored; /* it comes up again for the pool that runs instead */

    if (!has_file(choice->folder ? choice->folder : ".", HORIZON_CONFIG) ||
        (!choice->folder && config_trust_folder(".", "artisan", &ignored) < 0))
        return NULL;
    return laravel_open(choice, &ignored);
}

bool horizon_is_installed(const struct laravel_app *app)
{
    return has_file(app->folder, "vendor/laravel/horizon");
}

static void take_plan(void *owner, const json_t *row)
{
    json_t **plan = owner;

    json_decref(*plan);
    *plan = json_deep_copy(row);
}

json_t *horizon_ask_plan(const struct laravel_app *app, const char *environment,
                         struct error *error)
{
    json_t *plan = json_object();
    const struct laravel_question question = {
        .words = (const char *const[]){"horizon-plan", "horizon", environment, NULL},
        .on_row = take_plan,
        .owner = &plan,
    };

    if (laravel_ask(app, &question, error) == 0)
        return plan;
    json_decref(plan);
    return NULL;
}

struct document *horizon_read_plan(const struct laravel_app *app, json_t *plan, struct error *error)
{
    char *path = text_format("%s/" HORIZON_CONFIG, app->folder);
    struct document *document = NULL;
    struct buffer text = {0};

    json_write(&text, json_incref(plan));
    if (json_object_size(json_object_get(plan, "pools")) == 0)
        error_set(error, EX_CONFIG, "%s: %.*s", path, SPAN_ARGS(json_get_text(plan, "refusal")));
    else if ((document = document_parse(path, buffer_span(&text), error)))
        document->is_generated = true;
    buffer_free(&text);
    free(path);
    return document;
}
