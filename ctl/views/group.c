#include "ctl/views/group.h"

#include "base/units.h"

#include <inttypes.h>

const struct column group_columns[] = {
    {"queue", "queue", CELL_PLAIN},        {"group", "name", CELL_PLAIN},
    {"waiting", "waiting", CELL_PLAIN},    {"running", "running", CELL_PLAIN},
    {"retrying", "retrying", CELL_PLAIN},  {"wait", "oldest_wait_ms", CELL_DURATION},
    {"paused", "is_paused", CELL_PLAIN},   {"resumes_in", "resumes_in_ms", CELL_DURATION},
    {"max_rate", "max_rate", CELL_PLAIN},  {"max_running", "max_running", CELL_PLAIN},
    {"ordered", "is_ordered", CELL_PLAIN}, {0},
};

json_t *rate_limit_view(const struct queue_limits *limits)
{
    return limits->rate > 0
               ? json_sprintf("%" PRId64 "/%s", limits->rate, duration_text(limits->period_ms).text)
               : NULL;
}

json_t *concurrency_limit_view(const struct queue_limits *limits)
{
    return limits->concurrency > 0 ? json_count(limits->concurrency) : NULL;
}

json_t *group_view(const struct listed_group *group)
{
    return JSON_OBJECT_OF(
        {"queue", json_c_text(group->queue->name)}, {"name", json_text(group->name)},
        {"waiting", json_count(group->waiting)}, {"running", json_count(group->running)},
        {"retrying", json_count(group->retrying)},
        {"oldest_wait_ms", json_count(group->oldest_wait_ms)},
        {"is_paused", json_boolean(group->paused_ms != 0)},
        {"resumes_in_ms", json_count(group->paused_ms > 0 ? group->paused_ms : -1)},
        {"max_rate", rate_limit_view(&group->limits)},
        {"max_running", concurrency_limit_view(&group->limits)},
        {"is_ordered", json_boolean(group->is_ordered)},
        {"has_own_limits", json_boolean(group->has_own_limits)});
}

void group_add_row(void *table, const struct listed_group *group)
{
    table_add(table, group_view(group));
}
