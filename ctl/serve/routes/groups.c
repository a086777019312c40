/* Routes for a queue's groups. */
#include "ctl/serve/routes/routes.h"
#include "ctl/views/group.h"

static void add_group(void *list, const struct listed_group *group)
{
    json_array_append_new(list, group_view(group));
}

int answer_groups(struct exchange *exchange, struct error *error)
{
    struct groups_walk walk = {
        .name = exchange_text(exchange, "group"),
        .count = ROWS_PER_PAGE,
        .visit = add_group,
        .owner = exchange_add_list(exchange, "items"),
    };

    if (groups_walk(exchange->queue, &walk, error) < 0)
        return -1;
    JSON_SET(exchange->reply, {"has_more", json_boolean(!walk.name && walk.offset < walk.total)});
    return 0;
}

/* With no name, it is the group of the jobs that have no value. */
static int set_paused(const struct exchange *exchange, bool is_paused, struct error *error)
{
    const char *name = exchange_text(exchange, "group");

    JSON_SET(exchange->reply, {"is_paused", json_boolean(is_paused)});
    return group_set_paused(exchange->queue, name ? name : "", is_paused ? PAUSE_FOREVER : 0,
                            error);
}

int answer_pause_group(struct exchange *exchange, struct error *error)
{
    return set_paused(exchange, true, error);
}

int answer_resume_group(struct exchange *exchange, struct error *error)
{
    return set_paused(exchange, false, error);
}
