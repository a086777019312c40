#include "worker/config/queues_section.h"

#include "core/config/config.h"
#include "core/startup/limit_flags.h"

static const char *const QUEUE_KEYS[] = {"groups", NULL};
static const char *const GROUP_KEYS[] = {"group-rate", "group-concurrency", "ordered", NULL};

static int read_settings(const struct node *mapping, const char *const *own_keys,
                         struct limit_settings *settings, struct error *error)
{
    const struct config_target targets[] = {{&limit_option_table, settings}, {0}};

    *settings = (struct limit_settings)LIMITS_UNCHANGED;
    if (config_apply(mapping, targets, own_keys, error) < 0)
        return -1;
    if (settings->group_name)
        return config_fail(node_member(mapping, "group"), error,
                           "a group's own limits go under its name in \"groups\"");
    if (limits_check(settings, error) == 0)
        return 0;
    config_prefix_error(mapping, error);
    return -1;
}

static int add_group(json_t *groups, const struct node *group, struct error *error)
{
    struct limit_settings settings;
    const char *name;

    if (option_group(group->key, &name, error) < 0) {
        config_prefix_error(group, error);
        return -1;
    }
    if (config_check_keys(group, GROUP_KEYS, error) < 0 ||
        read_settings(group, NULL, &settings, error) < 0)
        return -1;
    json_object_set_new(groups, name, declaration_members(&settings));
    return 0;
}

static int add_groups(json_t *members, const struct node *groups, struct error *error)
{
    json_t *declared = json_object();

    json_object_set_new(members, "groups", declared);
    if (groups->count > MAX_DECLARED_GROUPS)
        return config_fail(groups, error,
                           "a queue can declare %d at most: set the rest with `queue-ctl limit`",
                           MAX_DECLARED_GROUPS);
    for (size_t i = 0; i < groups->count; i++)
        if (add_group(declared, &groups->children[i], error) < 0)
            return -1;
    return 0;
}

static int read_queue(const struct node *queue, struct declaration *declaration,
                      struct error *error)
{
    struct limit_settings settings;

    if (option_queue(queue->key, &declaration->queue, error) < 0) {
        config_prefix_error(queue, error);
        return -1;
    }
    const struct node *groups = node_member(queue, "groups");
    if (read_settings(queue, QUEUE_KEYS, &settings, error) < 0 ||
        (groups && config_expect_mapping(groups, error) < 0))
        return -1;

    bool has_groups = groups && groups->count > 0;
    if (has_groups && span_equals(span_of(settings.by), SPAN(BY_NONE)))
        return config_fail(groups, error, "with \"by: none\" there are no groups to limit");
    /* The settings must not depend on what Redis happens to have. */
    if (!settings.by && (has_groups || limits_need_groups(&settings)))
        settings.by = BY_GROUP;

    json_t *members = declaration_members(&settings);
    int status = has_groups ? add_groups(members, groups, error) : 0;
    declaration->text =
        document_keep(queue->document, json_dumps(members, JSON_COMPACT | JSON_SORT_KEYS));
    json_decref(members);
    return status;
}

int queues_section_read(struct document *config, struct declarations *declarations,
                        struct error *error)
{
    const struct node *queues = config ? node_member(&config->root, "queues") : NULL;

    if (!queues)
        return 0;
    if (config_expect_mapping(queues, error) < 0)
        return -1;
    *declarations = (struct declarations){
        .items = document_keep(config, allocate(queues->count + 1, sizeof(struct declaration))),
        .count = queues->count,
        .is_complete = true,
    };
    for (size_t i = 0; i < queues->count; i++)
        if (read_queue(&queues->children[i], &declarations->items[i], error) < 0)
            return -1;
    return 0;
}
