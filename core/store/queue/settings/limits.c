#include "core/store/queue/settings/limits.h"

#include "core/store/group/groups.h"
#include "core/store/queue/queue_pipeline.h"
#include "lua/scripts.h"

static bool is_given(const struct queue_limits *limits)
{
    return limits->rate >= 0 || limits->concurrency >= 0;
}

static bool changes_retention(const struct limit_settings *settings)
{
    return settings->retention.keep_ms >= 0 || settings->retention.keep_bytes >= 0;
}

bool limits_change_any(const struct limit_settings *settings)
{
    return is_given(&settings->queue) || is_given(&settings->group) || settings->by ||
           settings->order != ORDER_AS_IT_IS || changes_retention(settings);
}

bool limits_need_groups(const struct limit_settings *settings)
{
    return settings->group.rate > 0 || settings->group.concurrency > 0 ||
           settings->order == ORDER_ON;
}

int limits_check(const struct limit_settings *settings, struct error *error)
{
    if (settings->group_name && is_given(&settings->queue))
        return fail(error, EX_USAGE,
                    "--rate and --concurrency are for the whole queue: a group's are --group-rate "
                    "and --group-concurrency");
    if (limits_need_groups(settings) && span_equals(span_of(settings->by), SPAN(BY_NONE)))
        return fail(error, EX_USAGE, "with --by=none there are no groups to limit");
    if (settings->order == ORDER_ON && settings->group.concurrency > 1)
        return fail(error, EX_USAGE, "--ordered runs one job of a group at a time, not more");
    return 0;
}

static void ask_to_limit(void *owner, const struct store_queue *queue,
                         struct redis_request **requests)
{
    const struct limit_settings *settings = owner;

    *requests = store_script(&script_limit, queue);
    limit_add_args(*requests, .rate = settings->queue.rate, .period_ms = settings->queue.period_ms,
                   .concurrency = settings->queue.concurrency, .by = span_of(settings->by),
                   .group_rate = settings->group.rate, .group_period_ms = settings->group.period_ms,
                   .group_concurrency = settings->group.concurrency, .is_ordered = settings->order);
    if (settings->group_name)
        redis_add(*requests, span_of(settings->group_name));
}

static int update_groups(UNUSED void *owner, const struct store_queue *queue,
                         redisReply *const *replies, struct error *error)
{
    return reply_integer(*replies) ? groups_update(queue, UPDATE_AND_AUDIT, error) : 0;
}

int queues_set_limits(struct store *store, char *const *names,
                      const struct limit_settings *settings, struct error *error)
{
    struct limit_settings copy = *settings;
    const struct queue_pipeline pipeline = {ask_to_limit, 1, update_groups, .owner = &copy};

    if (limits_check(settings, error) < 0 || queue_pipeline_run(store, names, &pipeline, error) < 0)
        return -1;
    return changes_retention(settings)
               ? done_jobs_set_retention(store, names, settings->retention, error)
               : 0;
}
