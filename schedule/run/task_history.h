/* What happens to tasks goes to the log at once, and to the history when Redis can take it. */
#pragma once

#include "schedule/run/context.h"
#include "schedule/sources/timetable.h"

struct journal *journal_new(struct site *site);
void journal_free(struct journal *journal);

enum journal_reach {
    JOURNAL_LOG_ONLY,
    JOURNAL_HISTORY,
    JOURNAL_HISTORY_ONCE, /* other schedulers may say the same of this instant */
};

struct journal_entry {
    const struct task *task;
    enum task_status status;
    enum journal_reach reach;
    int64_t instant; /* 0 for a run by hand */
    bool has_duration;
    int64_t duration_ms;
    const char *reason;
    struct span output;
};

void journal_note(struct journal *journal, const struct journal_entry *entry);

/* Logs a line that one of the task's commands wrote. */
void journal_note_output(const struct task *task, struct span line);

bool journal_is_empty(const struct journal *journal);
