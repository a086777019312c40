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

struct journal {
    struct site *site;
    char *scheduler;
    struct buffer waiting; /* of struct task_record, oldest first */
    size_t sent_count;
    bool may_repeat;
    bool has_overflowed;
    struct timer *sending;
};

static struct task_record *records_of(const struct journal *journal)
{
    return (struct task_record *)journal->waiting.data;
}

static size_t count_of(const struct journal *journal)
{
    return journal->waiting.size / sizeof(struct task_record);
}

static void drop_records(struct journal *journal, size_t count)
{
    for (size_t i = 0; i < count; i++)
        task_record_free(&records_of(journal)[i]);
    buffer_drop(&journal->waiting, count * sizeof(struct task_record));
}

static void on_recorded(void *owner, struct redis_result *result)
{
    struct journal *journal = owner;

    journal->may_repeat = !outage_note(&journal->site->outage, result);
    if (journal->may_repeat) {
        timer_start(journal->sending, OUTAGE_RETRY_MS);
    } else {
        drop_records(journal, journal->sent_count);
        journal->has_overflowed = false;
        timer_start_soon(journal->sending);
    }
    journal->sent_count = 0;
}

static void send_records(void *owner)
{
    struct journal *journal = owner;
    struct store *store = journal->site->store;

    journal->sent_count = (size_t)smaller((int64_t)count_of(journal), RECORDS_PER_CALL);
    if (journal->sent_count > 0)
        redis_send(store->redis,
                   schedule_ops_recording(store, records_of(journal), journal->sent_count,
                                          journal->may_repeat),
                   on_recorded, journal);
}

struct journal *journal_new(struct site *site)
{
    struct journal *journal = allocate(1, sizeof *journal);

    journal->site = site;
    journal->scheduler = text_format("%s:%d", identity_host(), getpid());
    journal->sending = timer_new(site->base, send_records, journal);
    return journal;
}

void journal_free(struct journal *journal)
{
    if (!journal)
        return;
    if (!journal_is_empty(journal))
        log_warning("%zu events are in this log only, as Redis did not take them",
                    count_of(journal));
    drop_records(journal, count_of(journal));
    buffer_free(&journal->waiting);
    timer_free(journal->sending);
    free(journal->scheduler);
    free(journal);
}

bool journal_is_empty(const struct journal *journal)
{
    return count_of(journal) == 0;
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
         .is_number = true},
        {.name = "message", .value = line->message, .before = ": "},
    };
    log_fields(line->level, fields, COUNT_OF(fields));
}

static void log_entry(const struct journal_entry *entry)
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

static void keep_entry(struct journal *journal, const struct journal_entry *entry)
{
    struct task_event event = {
        .task = span_of(entry->task->name),
        .status = entry->status,
        .instant_ms = entry->instant ? entry->instant * 1000 : -1,
        .time_ms = unix_ms(),
        .duration_ms = entry->has_duration ? entry->duration_ms : -1,
        .scheduler = span_of(journal->scheduler),
        .reason = span_of(entry->reason),
        .output = entry->output,
    };
    struct task_record record = task_record_of(entry->task->scope, &event);
    int64_t next = entry->instant ? timing_next(&entry->task->timing, entry->instant) : NEVER;

    record.is_shared = entry->reach == JOURNAL_HISTORY_ONCE;
    record.instant = entry->instant;
    record.next = next == NEVER ? 0 : next;
    buffer_add(&journal->waiting, (struct span){(const char *)&record, sizeof record});
    if (journal->sent_count == 0 && !timer_is_running(journal->sending))
        timer_start_soon(journal->sending);
}

void journal_note(struct journal *journal, const struct journal_entry *entry)
{
    log_entry(entry);
    if (entry->reach == JOURNAL_LOG_ONLY)
        return;
    if (count_of(journal) < MAX_WAITING) {
        keep_entry(journal, entry);
    } else if (!journal->has_overflowed) {
        journal->has_overflowed = true;
        log_warning("too many events wait for Redis: until it takes them, more are logged only");
    }
}

void journal_note_output(const struct task *task, struct span line)
{
    if (log_is_quiet())
        return;
    line.size -= span_ends_with(line, SPAN("\r"));
    log_task(task, &(struct line){.level = LOG_LEVEL_INFO, .status = "output", .message = line});
}
