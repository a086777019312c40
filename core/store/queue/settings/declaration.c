#include "core/store/queue/settings/declaration.h"

#include "core/store/queue/queue_pipeline.h"
#include "lua/scripts.h"

#include <inttypes.h>

struct declaration declarations_find(const struct declarations *declarations, const char *queue)
{
    for (size_t i = 0; i < declarations->count; i++)
        if (strcmp(declarations->items[i].queue, queue) == 0)
            return declarations->items[i];
    return (struct declaration){.text = declarations->is_complete ? EMPTY_DECLARATION : NULL};
}

static json_t *given(int64_t value)
{
    return value >= 0 ? json_sprintf("%" PRId64, value) : NULL;
}

static json_t *given_period(const struct queue_limits *limits)
{
    return given(limits->rate > 0 ? limits->period_ms : limits->rate);
}

json_t *declaration_members(const struct limit_settings *settings)
{
    return JSON_OBJECT_OF(
        {"rate", given(settings->queue.rate)}, {"period_ms", given_period(&settings->queue)},
        {"concurrency", given(settings->queue.concurrency)},
        {"by", settings->by ? json_c_text(settings->by) : NULL},
        {"group_rate", given(settings->group.rate)},
        {"group_period_ms", given_period(&settings->group)},
        {"group_concurrency", given(settings->group.concurrency)},
        {"is_ordered", given(settings->order)}, {"keep_ms", given(settings->retention.keep_ms)},
        {"keep_bytes", given(settings->retention.keep_bytes)});
}

struct redis_request *declare_request(const struct store_queue *queue,
                                      const struct declaration *declaration)
{
    struct redis_request *request = store_script(&script_declare, queue);

    declare_add_keys(request, .retention = done_jobs_retention_key(queue));
    declare_add_args(request, .text = span_of(declaration->text),
                     .is_edited = declaration->is_edited);
    return request;
}

struct comparison {
    const struct limit_settings *settings;
    void (*visit)(const char *queue);
};

static void ask_for_text(UNUSED void *owner, const struct store_queue *queue,
                         struct redis_request **requests)
{
    *requests = redis_command("HGET");
    redis_add_key(*requests, queue->keys[KEY_CONTROL]);
    redis_add(*requests, SPAN("declaration"));
}

static bool contradicts(const json_t *declared, json_t *members)
{
    const char *name;
    json_t *value;

    json_object_foreach (members, name, value) {
        const json_t *declared_value = json_object_get(declared, name);
        if (declared_value && !json_equal(declared_value, value))
            return true;
    }
    return false;
}

static int compare_text(void *owner, const struct store_queue *queue, redisReply *const *replies,
                        UNUSED struct error *error)
{
    const struct comparison *comparison = owner;
    const char *group = comparison->settings->group_name;
    json_t *declared = json_parse(reply_span(*replies));
    json_t *members = declaration_members(comparison->settings);

    if (contradicts(group ? json_object_get(json_object_get(declared, "groups"), group) : declared,
                    members))
        comparison->visit(queue->name);
    json_decref(members);
    json_decref(declared);
    return 0;
}

int declarations_compare(struct store *store, char *const *names,
                         const struct limit_settings *settings, void (*visit)(const char *queue),
                         struct error *error)
{
    struct comparison comparison = {settings, visit};
    const struct queue_pipeline pipeline = {ask_for_text, 1, compare_text, .owner = &comparison};

    return queue_pipeline_run(store, names, &pipeline, error);
}
