#include "schedule/sources/laravel_source.h"

#include "core/store/schedule/schedule_ops.h"
#include "schedule/sources/laravel_task.h"

#include <stdlib.h>

struct laravel_source {
    struct source source;
    struct laravel_source_spec spec;
    struct source *base;
    struct timetable *base_timetable; /* the last that was good */
    char *name;
    char **argv;
    json_t *names; /* the last that we know of, or NULL */

    /* During a load. */
    int64_t minute;
    bool has_read_names;
    struct php_pool *pool;
    source_callback *callback;
    void *owner;
};

/* Hosts that have the same schedule come to the same names, so it does not matter which writes. */
static void save_names(struct laravel_source *laravel, json_t *names)
{
    struct store *store = laravel->spec.store;
    bool must_renew = laravel->minute % DAY == 0;

    if (laravel->has_read_names && !laravel->spec.is_for_display &&
        (must_renew || !json_equal(names, laravel->names)))
        redis_send(store->redis, schedule_ops_save_event_names(store, names), NULL, NULL);
    json_decref(laravel->names);
    laravel->names = json_incref(names);
}

static bool has_repeats(const struct timetable *timetable)
{
    for (size_t i = 0; i < timetable->count; i++) {
        const struct laravel_event *event = timetable->tasks[i].event;
        if (event && event->is_due && event->repeats)
            return true;
    }
    return false;
}

static void on_built(void *owner, const json_t *rows, const struct error *error)
{
    struct laravel_source *laravel = owner;
    struct timetable *timetable =
        timetable_extend(laravel->base_timetable, document_new(laravel->spec.store->app->folder));

    timetable->minute = laravel->minute;
    timetable->pool = laravel->pool;
    laravel->pool = NULL;
    if (error) {
        timetable_release(timetable);
        laravel->callback(laravel->owner, NULL, error);
        return;
    }
    for (size_t i = 0; i < json_array_size(rows); i++)
        laravel_task_add(timetable, json_array_get(rows, i));
    if (has_repeats(timetable))
        php_pool_keep_for(timetable->pool, (timetable->minute + MINUTE) * 1000 - unix_ms());
    save_names(laravel, php_pool_names(timetable->pool));
    laravel->callback(laravel->owner, timetable, NULL);
}

static void build(struct laravel_source *laravel)
{
    struct php_pool_spec spec = {laravel->spec.children, laravel->spec.store->app, laravel->argv,
                                 laravel->minute, laravel->names};

    laravel->pool = php_pool_new(&spec, on_built, laravel);
}

/* Without Redis, the names that we last knew will do. */
static void on_names(void *owner, struct redis_result *result)
{
    struct laravel_source *laravel = owner;

    laravel->has_read_names = redis_result_check(result, &(struct error){0}) == 0;
    if (laravel->has_read_names) {
        json_decref(laravel->names);
        laravel->names = json_parse(reply_span(result->reply));
    }
    build(laravel);
}

static void load_minute(struct source *source, source_callback *callback, void *owner)
{
    struct laravel_source *laravel = (struct laravel_source *)source;
    struct store *store = laravel->spec.store;
    bool is_first = laravel->minute == 0;
    int64_t now = is_first ? laravel->spec.start : unix_ms() / 1000;

    laravel->minute = now - now % MINUTE;
    laravel->callback = callback;
    laravel->owner = owner;
    if (is_first && !laravel->spec.is_connected)
        build(laravel);
    else
        redis_send(store->redis, schedule_ops_event_names(store), on_names, laravel);
}

static void on_base_loaded(void *owner, struct timetable *timetable, const struct error *error)
{
    struct laravel_source *laravel = owner;

    if (error) {
        laravel->callback(laravel->owner, NULL, error);
        return;
    }
    timetable_release(laravel->base_timetable);
    laravel->base_timetable = timetable;
    load_minute(&laravel->source, laravel->callback, laravel->owner);
}

static void load(struct source *source, source_callback *callback, void *owner)
{
    struct laravel_source *laravel = (struct laravel_source *)source;

    laravel->callback = callback;
    laravel->owner = owner;
    if (laravel->base)
        laravel->base->load(laravel->base, on_base_loaded, laravel);
    else
        load_minute(source, callback, owner);
}

static void free_source(struct source *source)
{
    struct laravel_source *laravel = (struct laravel_source *)source;

    if (laravel->base)
        laravel->base->free(laravel->base);
    php_pool_free(laravel->pool);
    timetable_release(laravel->base_timetable);
    json_decref(laravel->names);
    texts_free(laravel->argv);
    free(laravel->name);
    free(laravel);
}

struct source *laravel_source_new(const struct laravel_source_spec *spec, struct source *base)
{
    struct laravel_source *laravel = allocate(1, sizeof *laravel);
    const struct laravel_app *app = spec->store->app;
    char *flag = spec->environment ? text_format("--env=%s", spec->environment) : NULL;
    const char *const words[] = {spec->is_for_display ? "timetable" : "schedule", "schedule:run",
                                 flag, NULL};

    *laravel = (struct laravel_source){
        .spec = *spec,
        .base = base,
        .name = text_format("%s%sthe application in %s", base ? base->name : "",
                            base ? " and " : "", app->folder),
        .argv = laravel_command(app, words),
    };
    laravel->source = (struct source){laravel->name, load, load_minute, free_source};
    free(flag);
    return &laravel->source;
}
