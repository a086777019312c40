#include "schedule/run/task_history.h"

#include "base/identity.h"
#include "core/cli/terminal.h"
#include "core/daemon/log.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    RECORDS_PER_CALL = 100,
    MAX_WAITING = 20000,
};

struct history {
    struct store *store;
    struct outage *outage;
    char *scheduler;
    struct buffer waiting; /* of struct task_record, oldest first */
    size_t sent_count;
    bool may_repeat;
    bool has_overflowed;
    struct timer *sending;
    void (*on_miss)(void *owner, const struct history_miss *miss);
    void *owner;
};

static struct task_record *records_of(const struct history *history)
{
    return (struct task_record *)history->waiting.data;
}

static size_t count_of(const struct history *history)
{
    return history->waiting.size / sizeof(struct task_record);
}

static void drop_records(struct history *history, size_t count)
{
    for (size_t i = 0; i < count; i++)
        task_record_free(&records_of(history)[i]);
    buffer_drop(&history->waiting, count * sizeof(struct task_record));
}

static bool is_last_miss(const struct history *history, size_t index)
{
    const struct task_record *records = records_of(history);

    if (records[index].status != TASK_MISSED)
        return false;
    for (size_t i = index + 1; i < count_of(history); i++)
        if (records[i].status == TASK_MISSED && strcmp(records[i].scope, records[index].scope) == 0)
            return false;
    return true;
}

static void report_misses(const struct history *history, const redisReply *taken)
{
    for (size_t i = 0; history->on_miss && i < history->sent_count; i++) {
        const struct task_record *record = &records_of(history)[i];
        if (reply_integer(reply_at(taken, i)) == 1 && is_last_miss(history, i))
            history->on_miss(history->owner,
                             &(struct history_miss){record->task, record->instant, record->reason});
    }
}

static void on_recorded(void *owner, struct redis_result *result)
{
    struct history *history = owner;

    history->may_repeat = !outage_note(history->outage, result);
    if (history->may_repeat) {
        timer_start(history->sending, OUTAGE_RETRY_MS);
    } else {
        report_misses(history, result->reply);
        drop_records(history, history->sent_count);
        history->has_overflowed = false;
        timer_start_soon(history->sending);
    }
    history->sent_count = 0;
}

static void send_records(void *owner)
{
    struct history *history = owner;

    history->sent_count = (size_t)smaller((int64_t)count_of(history), RECORDS_PER_CALL);
    if (history->sent_count > 0)
        redis_send(history->store->redis,
                   schedule_ops_recording(history->store, records_of(history), history->sent_count,
                                          history->may_repeat),
                   on_recorded, history);
}

struct history *history_new(struct event_base *base, struct store *store, struct outage *outage)
{
    struct history *history = allocate(1, sizeof *history);

    *history = (struct history){.store = store, .outage = outage};
    history->scheduler = text_format("%s:%d", identity_host(), getpid());
    history->sending = timer_new(base, send_records, history);
    return history;
}

void history_free(struct history *history)
{
    if (!history)
        return;
    if (!history_is_empty(history))
        log_warning("%zu events are in this log only, as Redis did not take them",
                    count_of(history));
    drop_records(history, count_of(history));
    buffer_free(&history->waiting);
    timer_free(history->sending);
    free(history->scheduler);
    free(history);
}

void history_on_miss(struct history *history,
                     void (*on_miss)(void *owner, const struct history_miss *miss), void *owner)
{
    history->on_miss = on_miss;
    history->owner = owner;
}

bool history_is_empty(const struct history *history)
{
    return count_of(history) == 0;
}

struct line {
    enum log_level level;
    const char *status;
    const char *colour;
    struct span instant;
    struct span duration;
    struct span message;
};

static void log_task(const struct task *task, const struct line *line)
{
    char word[16];

    snprintf(word, sizeof word, "%-7s", line->status);
    const struct log_field fields[] = {
        {.name = "status", .value = span_of(line->status)},
        {.value = span_of(word), .before = " ", .colour = line->colour},
        {.name = "task", .value = span_of(task->name), .before = " "},
        {.name = "instant", .value = line->instant, .before = " due "},
        {.name = "duration",
         .value = line->duration,
         .before = " in ",
         .after = "s",
         .is_json = true},
        {.name = "message", .value = line->message, .before = ": "},
    };
    log_fields(line->level, fields, COUNT_OF(fields));
}

static void log_entry(const struct history_entry *entry)
{
    static const char *const colours[] = {
        [TASK_DONE] = COLOUR_GREEN,
        [TASK_PUSHED] = COLOUR_GREEN,
        [TASK_FAILED] = COLOUR_RED,
        [TASK_MISSED] = COLOUR_YELLOW,
    };
    bool is_bad = entry->status == TASK_FAILED || entry->status == TASK_MISSED;
    struct buffer instant = {0}, duration = {0};

    if (entry->instant)
        zone_add_time(&instant, entry->task->timing.zone, entry->instant);
    if (entry->has_duration)
        buffer_add_thousandths(&duration, entry->duration_ms);
    log_task(entry->task, &(struct line){
                              .level = is_bad ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO,
                              .status = task_status_name(entry->status),
                              .colour = colours[entry->status],
                              .instant = {instant.data, instant.size},
                              .duration = {duration.data, duration.size},
                              .message = span_of(entry->reason),
                          });
    buffer_free(&instant);
    buffer_free(&duration);
}

static void keep_entry(struct history *history, const struct history_entry *entry)
{
    struct task_event event = {
        .task = span_of(entry->task->name),
        .status = entry->status,
        .instant_ms = entry->instant ? entry->instant * 1000 : -1,
        .time_ms = unix_ms(),
        .duration_ms = entry->has_duration ? entry->duration_ms : -1,
        .scheduler = span_of(history->scheduler),
        .reason = span_of(entry->reason),
        .output = entry->output,
    };
    struct task_record record = task_record_of(entry->task->scope, &event);
    int64_t next = entry->instant ? timing_next(&entry->task->timing, entry->instant) : NEVER;

    record.is_shared = entry->mode == HISTORY_KEEP_ONCE;
    record.instant = entry->instant;
    record.next = next == NEVER ? 0 : next;
    buffer_add(&history->waiting, (struct span){(const char *)&record, sizeof record});
    if (history->sent_count == 0 && !timer_is_running(history->sending))
        timer_start_soon(history->sending);
}

void history_add(struct history *history, const struct history_entry *entry)
{
    log_entry(entry);
    if (entry->mode == HISTORY_LOG_ONLY)
        return;
    if (count_of(history) < MAX_WAITING) {
        keep_entry(history, entry);
    } else if (!history->has_overflowed) {
        history->has_overflowed = true;
        log_warning("too many events wait for Redis: until it takes them, more are logged only");
    }
}

void history_log_output(const struct task *task, struct span line)
{
    if (log_is_quiet())
        return;
    line.size -= span_ends_with(line, SPAN("\r"));
    log_task(task, &(struct line){.level = LOG_LEVEL_INFO, .status = "output", .message = line});
}
