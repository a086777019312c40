/* Routes for the timetable and its history. */
#include "core/store/schedule/schedule_view.h"
#include "ctl/serve/exchange.h"

enum {
    TASKS_PER_PAGE = 200,
    EVENTS_PER_PAGE = 100,
};

struct reading {
    struct buffer *out;
    size_t total;
    bool has_ended;
    int status;
    struct error *error;
};

static void add_event(struct buffer *out, const char *name, const struct task_event *event)
{
    json_open(out, name, '{');
    json_add_text(out, "task", event->task);
    json_add_text(out, "status", span_of(task_status_name(event->status)));
    json_add_count(out, "instant_ms", event->instant_ms);
    json_add_count(out, "time_ms", event->time_ms);
    json_add_count(out, "duration_ms", event->duration_ms);
    json_add_text(out, "scheduler", event->scheduler);
    json_add_text(out, "reason", event->reason);
    json_add_text(out, "output", event->output);
    json_close(out, '}');
}

static void on_event(void *owner, const struct task_event *event)
{
    add_event(((struct reading *)owner)->out, NULL, event);
}

static void on_task(void *owner, const struct task_view *task)
{
    struct buffer *out = ((struct reading *)owner)->out;

    json_open(out, NULL, '{');
    json_add_text(out, "name", task->name);
    json_add_text(out, "host", task->host);
    json_add_text(out, "when", task->when);
    json_add_text(out, "zone", task->zone);
    json_add_text(out, "action", task->action);
    json_add_count(out, "next_ms", task->next_ms);
    json_add_flag(out, "is_paused", task->is_paused);
    json_add_text(out, "holder", task->holder);
    json_add_count(out, "held_since_ms", task->held_since_ms);
    if (task->last)
        add_event(out, "last", task->last);
    json_close(out, '}');
}

static void on_end(void *owner, size_t total, const struct error *error)
{
    struct reading *reading = owner;

    reading->has_ended = true;
    reading->total = total;
    if (error) {
        *reading->error = *error;
        reading->status = -1;
    }
}

static const struct schedule_listener listener = {
    .on_task = on_task, .on_event = on_event, .on_end = on_end};

static int finish(const struct exchange *exchange, const struct reading *reading)
{
    json_open(exchange->out, "items", '[');
    backend_wait(exchange->backend, &reading->has_ended);
    json_close(exchange->out, ']');
    json_add_count(exchange->out, "total", (int64_t)reading->total);
    return reading->status;
}

int answer_tasks(struct exchange *exchange, struct error *error)
{
    struct reading reading = {.out = exchange->out, .error = error};
    int64_t page = 0, is_paused;

    if (exchange_count(exchange, "page", &page, error) < 0 ||
        store_call_for_integer(exchange->store, schedule_pause_query(exchange->store), &is_paused,
                               error) < 0)
        return -1;
    json_add_flag(exchange->out, "is_paused", is_paused);
    schedule_read_timetable(exchange->store, (size_t)page * TASKS_PER_PAGE, TASKS_PER_PAGE,
                            &listener, &reading);
    json_add_count(exchange->out, "page_size", TASKS_PER_PAGE);
    return finish(exchange, &reading);
}

int answer_runs(struct exchange *exchange, struct error *error)
{
    struct reading reading = {.out = exchange->out, .error = error};

    schedule_read_history(exchange->store, exchange_text(exchange, "task"), EVENTS_PER_PAGE,
                          &listener, &reading);
    return finish(exchange, &reading);
}

static int set_paused(const struct exchange *exchange, bool is_paused, struct error *error)
{
    struct store *store = exchange->store;
    struct redis_request *request =
        schedule_pausing(store, exchange_text(exchange, "task"), is_paused);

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
