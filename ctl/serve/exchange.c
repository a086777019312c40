#include "ctl/serve/exchange.h"

#include <event2/http.h>

json_t *exchange_add_list(const struct exchange *exchange, const char *name)
{
    return json_object_get(JSON_SET(exchange->reply, {name, json_array()}), name);
}

const char *exchange_text(const struct exchange *exchange, const char *name)
{
    const char *text = evhttp_find_header(&exchange->parameters, name);
    return text && *text ? text : NULL;
}

const char *exchange_needed_text(const struct exchange *exchange, const char *name,
                                 struct error *error)
{
    const char *text = exchange_text(exchange, name);

    if (!text)
        error_set(error, EX_USAGE, "\"%s\" is missing", name);
    return text;
}

int exchange_count(const struct exchange *exchange, const char *name, int64_t *value,
                   struct error *error)
{
    const char *text = exchange_text(exchange, name);

    if (text && !span_to_count(span_of(text), value))
        return fail(error, EX_USAGE, "\"%s\" must be a whole number", name);
    return 0;
}

int exchange_choice(const struct exchange *exchange, const char *name, const char *const *choices,
                    size_t *value, struct error *error)
{
    const char *text = exchange_text(exchange, name);

    for (size_t i = 0; text && choices[i]; i++) {
        if (strcmp(text, choices[i]) == 0) {
            *value = i;
            return 0;
        }
    }
    if (!text)
        return 0;

    struct buffer list = {0};
    for (size_t i = 0; choices[i]; i++)
        buffer_printf(&list, "%s%s", i == 0 ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    error_set(error, EX_USAGE, "there is no %s \"%s\": use %s", name, text, buffer_text(&list));
    buffer_free(&list);
    return -1;
}

int exchange_show_overview(struct exchange *exchange,
                           void (*show)(const struct exchange *, const struct overview *),
                           struct error *error)
{
    struct app_store *app_store = backend_app_store(exchange->backend);
    char **names = texts_copy(exchange->queue_names);
    struct overview overview;

    exchange->app = app_store ? app_store_look(app_store) : NULL;
    if (exchange->app && !exchange->queue && backend_shows_all(exchange->backend))
        names = app_failed_counts_add_queues(&exchange->app->counts, exchange->store, names);

    int status = overview_read(exchange->store, names, &overview, error);

    /* Among all queues, a key that only looks like one is passed over. */
    if (status == 0 && exchange->queue)
        status = overview_check(&overview, error);
    if (status == 0 && exchange->app)
        app_failed_counts_apply(&exchange->app->counts, exchange->store, &overview);
    if (status == 0)
        show(exchange, &overview);
    texts_free(names);
    overview_free(&overview);
    return status;
}
