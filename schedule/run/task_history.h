/* What happens to tasks goes to the log at once, and to the history when Redis can take it. */
#pragma once

#include "core/daemon/outage.h"
#include "core/store/schedule/schedule_ops.h"
#include "schedule/sources/timetable.h"

struct history *history_new(struct event_base *base, struct store *store, struct outage *outage);
void history_free(struct history *history);

enum history_mode {
    HISTORY_LOG_ONLY,
    HISTORY_KEEP,
    HISTORY_KEEP_ONCE, /* other schedulers may say the same of this instant */
};

struct history_entry {
    const struct task *task;
    enum task_status status;
    enum history_mode mode;
    int64_t instant; /* 0 for a manual run */
    bool has_duration;
    int64_t duration_ms;
    const char *reason;
    struct span output;
};

void history_add(struct history *history, const struct history_entry *entry);

struct history_miss {
    const char *task;
    int64_t instant;
    const char *reason;
};

/*
 * Redis takes the record of a miss from one scheduler only, and that one hears of it here. Of the
 * misses of a task that waited for Redis together, it hears only the last. NULL ends the calls.
 */
void history_on_miss(struct history *history,
                     void (*on_miss)(void *owner, const struct history_miss *miss), void *owner);

/* Logs a line that one of the task's commands wrote. */
void history_log_output(const struct task *task, struct span line);

bool history_is_empty(const struct history *history);
