#include "core/store/schedule/schedule_ops.h"

#include "base/text.h"
#include "lua/scripts.h"
#include "proto/json/json.h"

#include <stdlib.h>

enum {
    LONGEST_TEXT = 1024
};

struct redis_request *schedule_ops_claim(struct store *store, const char *scope, int64_t instant,
                                         const char *owner)
{
    struct redis_request *request = redis_script(&script_task_claim);

    task_claim_add_keys(request, .claims = schedule_key(store, "claims", scope));
    task_claim_add_args(request, .instant = instant, .owner = span_of(owner));
    return request;
}

struct redis_request *schedule_ops_claim_boot(struct store *store, const char *scope,
                                              const char *boot, const char *owner)
{
    struct redis_request *request = redis_script(&script_task_claim_boot);

    task_claim_boot_add_keys(request, .state = schedule_key(store, "state", scope),
                             .history = schedule_key(store, "history", NULL));
    task_claim_boot_add_args(request, .boot = span_of(boot), .owner = span_of(owner));
    return request;
}

char *schedule_ops_claims_beside(struct store *store, const char *queue, const char *scope)
{
    struct key_space space = store_key_space(store);
    char *what = text_format("task:%s:claims", scope);
    char *key = key_beside_queue(&space, queue, what);

    free(what);
    return key;
}

struct redis_request *schedule_ops_lock(struct store *store, const char *scope,
                                        const struct lock_request *lock)
{
    struct redis_request *request = redis_script(&script_task_lock);

    task_lock_add_keys(request, .lock = schedule_key(store, "lock", scope),
                       .history = schedule_key(store, "history", NULL),
                       .server = schedule_key(store, "server", NULL));
    task_lock_add_args(
        request, .action = lock->action, .owner = span_of(lock->owner), .lease_ms = LOCK_LEASE_MS,
        .since_ms = lock->since_ms, .abandoned_expiry = lock->abandoned_expiry,
        .settled_doubt = lock->settled_doubt, .has_reconnected = lock->has_reconnected);
    return request;
}

struct lock_state schedule_ops_read_lock(const redisReply *reply)
{
    return (struct lock_state){
        .holder = reply_span(reply_at(reply, 0)),
        .lapsed_expiry = reply_span(reply_at(reply, 1)),
        .doubt = reply_span(reply_at(reply, 2)),
        .server_ms = reply_integer(reply_at(reply, 3)),
        .since_ms = reply_integer(reply_at(reply, 4)),
        .predecessor = reply_span(reply_at(reply, 5)),
    };
}

int64_t schedule_ops_steady_since_ms(struct store *store)
{
    char *key = schedule_key(store, "control", NULL);
    int64_t since_ms = redis_steady_since_ms(store->redis, key);

    free(key);
    return since_ms;
}

struct redis_request *schedule_ops_control(struct store *store, const char *task)
{
    struct redis_request *request = redis_command("HMGET");
    char *own_pause = text_format("paused:%s", task);

    schedule_add_key(request, store, "control", NULL);
    redis_add(request, SPAN("paused"));
    redis_add(request, span_of(own_pause));
    redis_add(request, SPAN("interruption"));
    free(own_pause);
    return request;
}

struct schedule_control schedule_ops_read_control(const redisReply *reply)
{
    struct schedule_control control = {
        .is_all_paused = reply_span(reply_at(reply, 0)).size > 0,
        .is_task_paused = reply_span(reply_at(reply, 1)).size > 0,
    };
    span_to_count(reply_span(reply_at(reply, 2)), &control.interruption);
    return control;
}

/* A stored object leaves out its empty texts and negative numbers. */
static json_t *stored_text(struct span text)
{
    return text.size > 0 ? json_text(utf8_head(text, LONGEST_TEXT)) : NULL;
}

static json_t *stored_number(int64_t number)
{
    return number >= 0 ? json_integer(number) : NULL;
}

static void add_notice(struct redis_request *request, const struct task_notice *task)
{
    json_t *object = JSON_OBJECT_OF({"when", stored_text(span_of(task->when))},
                                    {"zone", stored_text(span_of(task->zone))});
    struct buffer about = {0};

    /* The script notices a change of timing by the start of the text, up to the action. */
    json_write(&about, json_incref(object));
    size_t timing_size = about.size - strlen("}");
    buffer_clear(&about);
    json_write(&about, JSON_SET(object, {"action", stored_text(span_of(task->action))},
                                {"runs_when_paused", task->runs_when_paused ? json_true() : NULL}));

    task_publish_add_repeated(request, .scope = span_of(task->scope), .about = buffer_span(&about),
                              .timing = span_head(buffer_span(&about), timing_size),
                              .next = task->next, .start = task->start);
    buffer_free(&about);
}

struct redis_request *schedule_ops_publication(struct store *store, const struct task_notice *tasks,
                                               size_t count)
{
    struct redis_request *request = redis_script(&script_task_publish);

    task_publish_add_keys(request, .tasks = schedule_key(store, "tasks", NULL),
                          .history = schedule_key(store, "history", NULL));
    for (size_t i = 0; i < count; i++)
        schedule_add_key(request, store, "state", tasks[i].scope);
    task_publish_add_args(request, .listed_ms = PUBLISHED_FOR_MS);
    for (size_t i = 0; i < count; i++)
        add_notice(request, &tasks[i]);
    return request;
}

struct redis_request *schedule_ops_event_names(struct store *store)
{
    struct redis_request *request = redis_command("GET");

    schedule_add_key(request, store, "names", NULL);
    return request;
}

struct redis_request *schedule_ops_save_event_names(struct store *store, json_t *names)
{
    enum {
        KEPT_SECONDS = 400 * 86400
    };
    struct redis_request *request = redis_command("SET");
    struct buffer text = {0};

    json_write(&text, json_incref(names));
    schedule_add_key(request, store, "names", NULL);
    redis_add(request, buffer_span(&text));
    redis_add(request, SPAN("EX"));
    redis_add_integer(request, KEPT_SECONDS);
    buffer_free(&text);
    return request;
}

struct task_record task_record_of(const char *scope, const struct task_event *event)
{
    struct task_record record = {
        .task = span_copy(event->task),
        .scope = text_copy(scope),
        .status = event->status,
        .reason = span_copy(event->reason),
        .is_outcome = event->status != TASK_STARTED && event->status != TASK_SKIPPED,
    };

    json_write(
        &record.event,
        JSON_OBJECT_OF(
            {"task", stored_text(event->task)},
            {"status", json_string(task_status_name(event->status))},
            {"instant", stored_number(event->instant_ms)}, {"time", stored_number(event->time_ms)},
            {"duration", stored_number(event->duration_ms)},
            {"scheduler", stored_text(event->scheduler)}, {"reason", stored_text(event->reason)},
            {"output", stored_text(utf8_tail(event->output, LONGEST_TEXT))},
            {"is_output_cut", event->output.size > LONGEST_TEXT ? json_true() : NULL}));
    return record;
}

void task_record_free(struct task_record *record)
{
    free(record->task);
    free(record->scope);
    free(record->reason);
    buffer_free(&record->event);
}

struct redis_request *schedule_ops_recording(struct store *store, const struct task_record *records,
                                             size_t count, bool is_repeat)
{
    struct redis_request *request = redis_script(&script_task_record);

    schedule_add_key(request, store, "history", NULL);
    for (size_t i = 0; i < count; i++) {
        schedule_add_key(request, store, "state", records[i].scope);
        schedule_add_key(request, store, "history", records[i].task);
    }
    task_record_add_args(request, .is_repeat = is_repeat);
    for (const struct task_record *record = records; record < records + count; record++)
        task_record_add_repeated(request, .json = buffer_span(&record->event),
                                 .status = span_of(task_status_name(record->status)),
                                 .is_outcome = record->is_outcome, .is_shared = record->is_shared,
                                 .instant = record->instant, .next = record->next);
    return request;
}
