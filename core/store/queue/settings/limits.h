/* Sets the limits of queues and of their groups. */
#pragma once

#include "core/store/history/done_jobs.h"
#include "core/store/queue/settings/queue_limits.h"

enum order_setting {
    ORDER_AS_IT_IS = -1,
    ORDER_OFF,
    ORDER_ON,
};

/* What to change. A negative number leaves that limit as it is. */
struct limit_settings {
    struct queue_limits queue;
    const char *by;         /* what jobs are grouped by, BY_NONE, or NULL to leave it */
    const char *group_name; /* the group that the next two are for; NULL for all */
    struct queue_limits group;
    enum order_setting order;
    struct retention retention;
};

#define LIMITS_UNCHANGED                                                                           \
    {                                                                                              \
        .queue = {.rate = -1, .concurrency = -1}, .group = {.rate = -1, .concurrency = -1},        \
        .order = ORDER_AS_IT_IS, .retention = {                                                    \
            -1,                                                                                    \
            -1                                                                                     \
        }                                                                                          \
    }

bool limits_change_any(const struct limit_settings *settings);
bool limits_need_groups(const struct limit_settings *settings);

/* Fails if the settings contradict each other. */
int limits_check(const struct limit_settings *settings, struct error *error);

/*
 * `names` ends in NULL. Runs the loop until the settings have taken effect, which for a new `by`
 * means that the waiting jobs have moved. Applying the same settings again costs one call.
 */
int queues_set_limits(struct store *store, char *const *names,
                      const struct limit_settings *settings, struct error *error);
