/* Routes for the timetable and its history. */
#include "core/report/task_json.h"
#include "ctl/serve/routes/routes.h"

enum {
    TASKS_PER_PAGE = 200,
    EVENTS_PER_PAGE = 100,
};

struct reading {
    json_t *reply;
    json_t *items;
    const char *only_task; /* or NULL */
    bool has_ended;
    int status;
    struct error *error;
};

static json_t *event_view(const struct task_event *event)
{
    return JSON_SET(task_event_json(event), {"is_output_cut", json_boolean(event->is_output_cut)});
}

static void on_event(void *owner, const struct task_event *event)
{
    json_array_append_new(((struct reading *)owner)->items, event_view(event));
}

static void on_task(void *owner, const struct task_view *task)
{
    const struct reading *reading = owner;

    if (reading->only_task && !span_equals(task->name, span_of(reading->only_task)))
        return;
    json_t *failure = task->last_failure ? event_view(task->last_failure) : NULL;
    json_array_append_new(reading->items, JSON_SET(task_json(task), {"last_failure", failure}));
}

static void on_end(void *owner, size_t total, const struct error *error)
{
    struct reading *reading = owner;

    reading->has_ended = true;
    JSON_SET(reading->reply, {"total", json_count((int64_t)total)});
    if (error) {
        *reading->error = *error;
        reading->status = -1;
    }
}

static const struct schedule_listener listener = {
    .on_task = on_task, .on_event = on_event, .on_end = on_end};

int add_scheduler_state(struct exchange *exchange, struct error *error)
{
    int64_t presence;

    if (store_call_for_integer(exchange->store, schedule_presence_query(exchange->store), &presence,
                               error) < 0)
        return -1;
    JSON_SET(exchange->reply, {"scheduler", json_string(presence == SCHEDULER_ALIVE     ? "alive"
                                                        : presence == SCHEDULER_MISSING ? "missing"
                                                                                        : "none")});
    return 0;
}

int answer_tasks(struct exchange *exchange, struct error *error)
{
    struct reading reading = {exchange->reply, exchange_add_list(exchange, "items"),
                              exchange_text(exchange, "task"), .error = error};
    int64_t page = 0, is_paused;

    if (exchange_count(exchange, "page", &page, error) < 0 ||
        add_scheduler_state(exchange, error) < 0 ||
        store_call_for_integer(exchange->store, schedule_pause_query(exchange->store), &is_paused,
                               error) < 0)
        return -1;
    JSON_SET(exchange->reply, {"is_paused", json_boolean(is_paused)},
             {"page_size", json_count(TASKS_PER_PAGE)});
    schedule_read_timetable(exchange->store, (size_t)page * TASKS_PER_PAGE,
                            reading.only_task ? SIZE_MAX : TASKS_PER_PAGE, &listener, &reading);
    backend_wait(exchange->backend, &reading.has_ended);
    return reading.status;
}

int answer_runs(struct exchange *exchange, struct error *error)
{
    struct reading reading = {exchange->reply, exchange_add_list(exchange, "items"),
                              .error = error};

    schedule_read_history(exchange->store, exchange_text(exchange, "task"), EVENTS_PER_PAGE,
                          &listener, &reading);
    backend_wait(exchange->backend, &reading.has_ended);
    return reading.status;
}

static int set_paused(const struct exchange *exchange, bool is_paused, struct error *error)
{
    struct store *store = exchange->store;
    struct redis_request *request =
        schedule_pausing(store, exchange_text(exchange, "task"), is_paused);

    JSON_SET(exchange->reply, {"is_paused", json_boolean(is_paused)});
    return store_call_for_integer(store, request, &(int64_t){0}, error);
}

int answer_pause_task(struct exchange *exchange, struct error *error)
{
    return set_paused(exchange, true, error);
}

int answer_resume_task(struct exchange *exchange, struct error *error)
{
    return set_paused(exchange, false, error);
}
