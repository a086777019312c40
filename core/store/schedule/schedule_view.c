#include "core/store/schedule/schedule_view.h"

#include "base/identity.h"
#include "lua/scripts.h"
#include "proto/json/json.h"

#include <stdlib.h>

enum {
    TASKS_PER_CALL = 200,
    LONGEST_HISTORY = 1000,
};

static const char *const status_names[] = {
    [TASK_STARTED] = "started", [TASK_DONE] = "done",       [TASK_PUSHED] = "pushed",
    [TASK_FAILED] = "failed",   [TASK_SKIPPED] = "skipped", [TASK_MISSED] = "missed",
    [TASK_LOST] = "lost",
};

struct reading {
    struct store *store;
    const struct schedule_listener *listener;
    void *owner;
    char **scopes;
    size_t total;
    size_t at;
    size_t end;
};

const char *task_status_name(enum task_status status)
{
    return status_names[status];
}

char *task_scope(const char *name, const char *host)
{
    return host ? text_format("%s@@%s", name, host) : text_copy(name);
}

struct span holder_process(struct span holder)
{
    struct span process = NO_SPAN;
    span_split(&holder, '/', &process);
    return process;
}

char *schedule_key(const struct store *store, const char *what, const char *name)
{
    return text_format("%s" OWN_KEY_STEM "schedule:{tasks}:%s%s%s", store->prefix, what,
                       name ? ":" : "", name ? name : "");
}

void schedule_add_key(struct redis_request *request, const struct store *store, const char *what,
                      const char *name)
{
    store_add_own_key(request, schedule_key(store, what, name));
}

static struct reading *reading_new(struct store *store, const struct schedule_listener *listener,
                                   void *owner)
{
    struct reading *reading = allocate(1, sizeof *reading);
    *reading = (struct reading){.store = store, .listener = listener, .owner = owner};
    return reading;
}

static void finish(struct reading *reading, const struct redis_result *result)
{
    struct error error;

    reading->listener->on_end(reading->owner, reading->total,
                              redis_result_check(result, &error) < 0 ? &error : NULL);
    texts_free(reading->scopes);
    free(reading);
}

/* The event's spans point into `object`. */
static bool read_event(const json_t *object, struct task_event *event)
{
    struct span status = json_get_text(object, "status");

    *event = (struct task_event){
        .task = json_get_text(object, "task"),
        .instant_ms = json_get_count(object, "instant"),
        .time_ms = json_get_count(object, "time"),
        .duration_ms = json_get_count(object, "duration"),
        .scheduler = json_get_text(object, "scheduler"),
        .reason = json_get_text(object, "reason"),
        .output = json_get_text(object, "output"),
        .is_output_cut = json_is_true(json_object_get(object, "is_output_cut")),
    };
    for (; event->status < COUNT_OF(status_names); event->status++)
        if (span_equals(status, span_of(status_names[event->status])))
            return true;
    return false;
}

/* Leaves the host, if there is one, in `scope`. */
static struct span take_name(struct span *scope)
{
    const char *mark = span_find(*scope, SPAN("@@"));
    struct span name = mark ? span_between(scope->data, mark) : *scope;

    *scope = mark ? span_after(*scope, name.size + 2) : NO_SPAN;
    return name;
}

static struct task_event loss_of(const struct task_view *task, int64_t lapsed_ms)
{
    return (struct task_event){
        .task = task->name,
        .status = TASK_LOST,
        .instant_ms = -1,
        .time_ms = lapsed_ms,
        .duration_ms = -1,
        .scheduler = task->holder,
        .reason = SPAN("its scheduler was killed, frozen or cut off from Redis"),
    };
}

static void read_totals(struct task_view *task, const redisReply *totals)
{
    task->succeeded_ms = -1;
    span_to_count(reply_span(reply_at(totals, 0)), &task->succeeded_ms);
    for (size_t status = TASK_DONE; status <= TASK_MISSED; status++)
        span_to_count(reply_span(reply_at(totals, 1 + status - TASK_DONE)), &task->counts[status]);
}

static void visit_task(struct reading *reading, const char *scope, const redisReply *row)
{
    json_t *about = json_parse(reply_span(reply_at(row, 0)));
    json_t *outcome = json_parse(reply_span(reply_at(row, 2)));
    json_t *failure = json_parse(reply_span(reply_at(row, 8)));
    bool runs_when_paused = json_is_true(json_object_get(about, "runs_when_paused"));
    struct span holder = reply_span(reply_at(row, 3));
    int64_t next = reply_integer(reply_at(row, 1)), lapsed_ms = reply_integer(reply_at(row, 6));
    struct task_event last, last_failure;
    struct task_view task = {
        .host = span_of(scope),
        .next_ms = next > 0 ? next * 1000 : -1,
        .held_since_ms = holder.size ? reply_integer(reply_at(row, 4)) : -1,
        .is_paused = reply_integer(reply_at(row, 5)) ||
                     (reply_integer(reply_at(row, 7)) && !runs_when_paused),
    };

    read_totals(&task, reply_at(row, reply_count(row) - 1));
    task.name = take_name(&task.host);
    task.when = json_get_text(about, "when");
    task.zone = json_get_text(about, "zone");
    task.action = json_get_text(about, "action");
    task.last = read_event(outcome, &last) ? &last : NULL;
    task.last_failure = read_event(failure, &last_failure) ? &last_failure : NULL;
    task.holder = holder.size ? holder_process(holder) : NO_SPAN;
    if (lapsed_ms > 0) {
        /* An outcome since then shows that only the lock's release was lost. */
        if (!task.last || last.time_ms < task.held_since_ms) {
            last = loss_of(&task, lapsed_ms);
            task.last = &last;
        }
        task.holder = NO_SPAN;
        task.held_since_ms = -1;
    }
    reading->listener->on_task(reading->owner, &task);
    json_decref(about);
    json_decref(outcome);
    json_decref(failure);
}

static void read_next_tasks(struct reading *reading);

static void on_tasks(void *owner, struct redis_result *result)
{
    struct reading *reading = owner;
    size_t count = result->outcome == REDIS_ANSWERED ? reply_count(result->reply) : 0;

    for (size_t i = 0; i < count && reading->at < reading->end; i++)
        visit_task(reading, reading->scopes[reading->at++], reply_at(result->reply, i));
    if (count > 0 && reading->at < reading->end)
        read_next_tasks(reading);
    else
        finish(reading, result);
}

static void read_next_tasks(struct reading *reading)
{
    struct redis_request *request = redis_script(&script_task_read);
    size_t end =
        reading->at + TASKS_PER_CALL < reading->end ? reading->at + TASKS_PER_CALL : reading->end;

    schedule_add_key(request, reading->store, "control", NULL);
    for (size_t i = reading->at; i < end; i++) {
        schedule_add_key(request, reading->store, "state", reading->scopes[i]);
        schedule_add_key(request, reading->store, "lock", reading->scopes[i]);
    }
    for (size_t i = reading->at; i < end; i++) {
        struct span scope = span_of(reading->scopes[i]);
        redis_add(request, take_name(&scope));
    }
    redis_send(reading->store->redis, request, on_tasks, reading);
}

void schedule_read_tasks(struct store *store, char **scopes,
                         const struct schedule_listener *listener, void *owner)
{
    struct reading *reading = reading_new(store, listener, owner);

    reading->scopes = scopes;
    while (scopes[reading->total])
        reading->total++;
    reading->end = reading->total;
    read_next_tasks(reading);
}

static void on_scopes(void *owner, struct redis_result *result)
{
    struct reading *reading = owner;

    if (result->outcome != REDIS_ANSWERED) {
        finish(reading, result);
        return;
    }
    reading->total = reply_count(result->reply);
    reading->scopes = allocate(reading->total + 1, sizeof(char *));
    for (size_t i = 0; i < reading->total; i++)
        reading->scopes[i] = span_copy(reply_span(reply_at(result->reply, i)));
    qsort(reading->scopes, reading->total, sizeof(char *), texts_compare);
    if (reading->end > reading->total)
        reading->end = reading->total;
    read_next_tasks(reading);
}

void schedule_read_timetable(struct store *store, size_t offset, size_t limit,
                             const struct schedule_listener *listener, void *owner)
{
    struct reading *reading = reading_new(store, listener, owner);
    struct redis_request *request = redis_script(&script_task_list);

    reading->at = offset;
    reading->end = limit > SIZE_MAX - offset ? SIZE_MAX : offset + limit;
    schedule_add_key(request, store, "tasks", NULL);
    redis_send(store->redis, request, on_scopes, reading);
}

static void on_history(void *owner, struct redis_result *result)
{
    struct reading *reading = owner;
    struct task_event event;

    reading->total = result->outcome == REDIS_ANSWERED ? reply_count(result->reply) : 0;
    for (size_t i = 0; i < reading->total; i++) {
        json_t *object = json_parse(reply_span(reply_at(result->reply, i)));
        if (read_event(object, &event))
            reading->listener->on_event(reading->owner, &event);
        json_decref(object);
    }
    finish(reading, result);
}

void schedule_read_history(struct store *store, const char *task, size_t limit,
                           const struct schedule_listener *listener, void *owner)
{
    struct redis_request *request = redis_command("LRANGE");

    schedule_add_key(request, store, "history", task);
    redis_add_integer(request, 0);
    redis_add_integer(request, (int64_t)(limit < LONGEST_HISTORY ? limit : LONGEST_HISTORY) - 1);
    redis_send(store->redis, request, on_history, reading_new(store, listener, owner));
}

static struct redis_request *control_request(struct store *store, const char *field,
                                             const char *value)
{
    struct redis_request *request = redis_script(&script_task_control);

    task_control_add_keys(request, .control = schedule_key(store, "control", NULL),
                          .history = schedule_key(store, "history", NULL));
    task_control_add_args(request, .field = span_of(field), .value = span_of(value));
    return request;
}

struct redis_request *schedule_pausing(struct store *store, const char *task, bool is_paused)
{
    char *field = task ? text_format("paused:%s", task) : text_copy("paused");
    struct redis_request *request = control_request(store, field, is_paused ? "1" : "");

    free(field);
    return request;
}

struct redis_request *schedule_pause_query(struct store *store)
{
    struct redis_request *request = redis_command("HEXISTS");

    schedule_add_key(request, store, "control", NULL);
    redis_add(request, SPAN("paused"));
    return request;
}

struct redis_request *schedule_presence_query(struct store *store)
{
    struct redis_request *request = redis_script(&script_task_presence);

    task_presence_add_keys(request, .tasks = schedule_key(store, "tasks", NULL),
                           .history = schedule_key(store, "history", NULL));
    task_presence_add_args(request, .fresh_ms = PUBLISHED_FOR_MS / 2);
    return request;
}

struct redis_request *schedule_interruption(struct store *store)
{
    int64_t mark;

    random_bytes(&mark, sizeof mark);
    char *value = text_format("%lld", (long long)(mark & INT32_MAX) + 1);
    struct redis_request *request = control_request(store, "interruption", value);
    free(value);
    return request;
}
