/* list, history and next. */
#include "base/text.h"
#include "core/cli/table.h"
#include "core/report/task_json.h"
#include "schedule/verbs/verb.h"

#include <stdlib.h>

enum {
    DEFAULT_HISTORY_COUNT = 50,
    DEFAULT_NEXT_COUNT = 5,
    MAX_INSTANTS = 10000,
    MAX_ACTION_WIDTH = 60,
};

struct listing {
    const struct invocation *call;
    struct table *table;
    struct zone *zones;
    size_t row_count;
    bool has_ended;
    int status;
    struct error *error;
};

static void on_end(void *owner, UNUSED size_t total, const struct error *error)
{
    struct listing *listing = owner;

    listing->has_ended = true;
    if (error) {
        *listing->error = *error;
        listing->status = -1;
    }
}

/* The file knows better than what some scheduler has published. */
static void describe(const struct task *task, int64_t now, struct task_view *view)
{
    int64_t next = task->is_for_other_environment ? NEVER : timing_next(&task->timing, now);

    view->name = span_of(task->name);
    view->when = span_of(task->timing.text);
    view->zone = span_of(zone_name(task->timing.zone));
    view->action = span_of(task->action);
    view->next_ms = next == NEVER ? -1 : next * 1000;
}

/* Shows the time in the task's own zone, so that it matches what the user wrote. */
static json_t *next_time(struct listing *listing, const struct task_view *task)
{
    char *name = span_copy(task->zone);
    struct zone *zone = zone_find(&listing->zones, name, &(struct error){0});
    struct buffer next = {0};

    if (!zone)
        zone = zone_find(&listing->zones, NULL, &(struct error){0});
    if (task->next_ms >= 0)
        zone_add_time(&next, zone, task->next_ms / 1000);
    json_t *text = json_text(buffer_span(&next));
    buffer_free(&next);
    free(name);
    return text;
}

static void add_task(void *owner, const struct task_view *stored)
{
    struct listing *listing = owner;
    const struct invocation *call = listing->call;
    struct task_view task = *stored;

    if (call->timetable)
        describe(&call->timetable->tasks[listing->row_count++], call->start, &task);

    json_t *row = JSON_SET(task_json(&task), {"next", next_time(listing, &task)});
    if (task.last)
        JSON_SET(row, {"status", json_string(task_status_name(task.last->status))},
                 {"last_ms", json_count(task.last->time_ms)});
    if (!call->settings.log.is_json && task.action.size > MAX_ACTION_WIDTH) {
        char *start = text_format("%.*s...", SPAN_ARGS(utf8_head(task.action, MAX_ACTION_WIDTH)));
        JSON_SET(row, {"action", json_c_text(start)});
        free(start);
    }
    table_add(listing->table, row);
}

static void read_tasks(struct listing *listing)
{
    static const struct schedule_listener listener = {.on_task = add_task, .on_end = on_end};
    const struct timetable *timetable = listing->call->timetable;
    const struct context *context = &listing->call->context;

    if (timetable) {
        char **scopes = allocate(timetable->count + 1, sizeof *scopes);
        for (size_t i = 0; i < timetable->count; i++)
            scopes[i] = text_copy(timetable->tasks[i].scope);
        schedule_read_tasks(context->store, scopes, &listener, listing);
    } else {
        schedule_read_timetable(context->store, 0, SIZE_MAX, &listener, listing);
    }
    loop_run_until(context->base, &listing->has_ended);
}

int verb_list(struct invocation *call, struct error *error)
{
    static const struct column columns[] = {
        {"task", "name", CELL_PLAIN},
        {"when", "when", CELL_OPTIONAL},
        {"timezone", "zone", CELL_OPTIONAL},
        {"next", "next", CELL_OPTIONAL},
        {"last", "status", CELL_PLAIN},
        {"last_at", "last_ms", CELL_TIME},
        {"holder", "holder", CELL_OPTIONAL},
        {"paused", "is_paused", CELL_PLAIN},
        {"host", "host", CELL_OPTIONAL},
        {"action", "action", CELL_OPTIONAL},
        {0},
    };
    struct listing listing = {.call = call, .error = error};

    listing.table = table_new(columns, call->settings.log.is_json);
    listing.status = invocation_connect(call, error);
    if (listing.status == 0)
        read_tasks(&listing);

    /* Without Redis, the file still says what is due when. */
    while (call->timetable && listing.row_count < call->timetable->count)
        add_task(&listing, &(struct task_view){0});

    const char *if_empty = call->timetable ? "There are no tasks."
                                           : "No scheduler has had a task lately, and no file here "
                                             "has any: give --config=FILE or --crontab=FILE.";
    table_finish(listing.table, listing.status == 0 ? if_empty : NULL);
    zones_free(listing.zones);
    return listing.status;
}

static void add_event(void *owner, const struct task_event *event)
{
    struct listing *listing = owner;

    table_add(listing->table, task_event_json(event));
}

int verb_history(struct invocation *call, struct error *error)
{
    static const struct schedule_listener listener = {.on_event = add_event, .on_end = on_end};
    bool is_json = call->settings.log.is_json;
    const struct column columns[] = {
        {"time", "time_ms", CELL_TIME},
        {"task", "task", CELL_OPTIONAL},
        {"status", "status", CELL_PLAIN},
        {"instant", "instant_ms", CELL_TIME},
        {"duration", "duration_ms", CELL_DURATION},
        {"scheduler", "scheduler", CELL_OPTIONAL},
        {"reason", "reason", CELL_OPTIONAL},
        {is_json ? "output" : NULL, "output", CELL_OPTIONAL},
        {0},
    };
    size_t count = call->settings.count ? (size_t)call->settings.count : DEFAULT_HISTORY_COUNT;
    struct listing listing = {.call = call, .error = error};

    if (invocation_connect(call, error) < 0)
        return -1;
    listing.table = table_new(columns, is_json);
    schedule_read_history(call->context.store, call->operand, count, &listener, &listing);
    loop_run_until(call->context.base, &listing.has_ended);

    const char *if_empty =
        call->operand ? "No task of that name has a history: `queue-schedule list` shows the names."
                      : "The history is empty.";
    table_finish(listing.table, listing.status == 0 ? if_empty : NULL);
    return listing.status;
}

static int print_instants(const struct invocation *call, struct zone *zone, struct error *error)
{
    const struct verb_settings *settings = &call->settings;
    int64_t instant = call->start, count = settings->count ? settings->count : DEFAULT_NEXT_COUNT;
    struct buffer line = {0};
    struct cron cron;

    if (cron_parse(span_of(call->operand), &cron, error) < 0)
        return -1;
    if (settings->from && zone_parse_time(zone, settings->from, &instant, error) < 0) {
        error_prefix(error, "--from");
        return -1;
    }
    while (count-- > 0 && (instant = cron_next(&cron, zone, instant)) != NEVER) {
        zone_add_time(&line, zone, instant);
        if (settings->log.is_json) {
            json_t *row = json_pack("{so}", "instant", json_text(buffer_span(&line)));
            buffer_clear(&line);
            json_write(&line, row);
        }
        buffer_add_byte(&line, '\n');
        output_write(buffer_span(&line));
        buffer_clear(&line);
    }
    buffer_free(&line);
    return 0;
}

int verb_next(struct invocation *call, struct error *error)
{
    struct zone *zones = NULL;

    if (call->settings.count > MAX_INSTANTS)
        return fail(error, EX_USAGE, "--count: it can be %d at most", MAX_INSTANTS);

    struct zone *zone = zone_find(&zones, call->settings.zone, error);
    int status = zone ? print_instants(call, zone, error) : -1;
    zones_free(zones);
    return status;
}
