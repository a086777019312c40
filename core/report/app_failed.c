#include "core/report/app_failed.h"

#include "base/clock.h"
#include "core/laravel/ask.h"

struct visit {
    const struct app_failed_scope *scope;
    struct failed_walk *walk;
    struct key_space space;
    json_t *picked; /* an array of ids */
    bool has_stopped;
};

static bool is_taken(const struct visit *visit, const struct failed_record *record, struct span job)
{
    const struct job_filter *filter = &visit->walk->filter;
    const char *queues = visit->scope->queues;
    struct payload payload;

    if (filter->batch)
        payload_parse(record->payload, &payload);
    return (!queues ||
            queue_is_listed(&visit->space, span_of(queues), span_of(record->queue->name))) &&
           filter_takes_name(filter, job) && filter_takes_age(filter, record->age_ms) &&
           (!filter->batch || filter_takes_batch(filter, &payload)) &&
           (filter_takes_text(filter, record->id) || filter_takes_text(filter, record->payload) ||
            filter_takes_text(filter, record->exception));
}

static void on_record(void *owner, const json_t *row)
{
    struct visit *visit = owner;
    struct store_queue queue = {.name = (char *)json_get_text(row, "queue").data};
    struct span job = json_get_text(row, "job");
    struct buffer summary = {0};

    json_write(&summary, JSON_OBJECT_OF({"job", json_text(job)},
                                        {"reason", json_text(json_get_text(row, "reason"))},
                                        {"data", json_text(json_get_text(row, "data"))}));
    struct failed_record record = {
        .queue = &queue,
        .id = json_get_text(row, "id"),
        .failed_at_ms = 1000 * larger(0, json_get_count(row, "failed_at")),
        .summary = buffer_span(&summary),
        .payload = json_get_text(row, "payload"),
        .exception = json_get_text(row, "exception"),
    };
    record.age_ms = larger(0, unix_ms() - record.failed_at_ms);
    if (is_taken(visit, &record, job)) {
        enum failed_choice choice = visit->walk->choose(visit->walk->owner, &record);
        visit->has_stopped = choice == FAILED_STOP;
        if (choice == FAILED_PICK)
            json_array_append_new(visit->picked, json_text(record.id));
    }
    buffer_free(&summary);
}

static void on_acted(void *owner, UNUSED const json_t *row)
{
    ((struct visit *)owner)->walk->acted_count++;
}

/* `ids` is an array, or NULL for all. laravel/FailedJobs.php reads the question. */
static int ask(const struct store *store, const char *action, json_t *ids, struct visit *visit,
               void (*on_row)(void *owner, const json_t *row), struct error *error)
{
    struct buffer line = {0};

    json_write_line(&line,
                    JSON_OBJECT_OF({"action", json_string(action)},
                                   {"newest_first", json_boolean(visit->walk->is_newest_first)},
                                   {"ids", json_incref(ids)}));
    const struct laravel_question question = {(const char *const[]){"failed", "queue:failed", NULL},
                                              buffer_span(&line), on_row, visit,
                                              on_row == on_record ? &visit->has_stopped : NULL};
    int status = laravel_ask(store->app, &question, error);
    buffer_free(&line);
    return status;
}

int app_failed_walk(const struct store *store, const struct app_failed_scope *scope,
                    struct failed_walk *walk, struct error *error)
{
    if (!store->app)
        return 0;

    struct visit visit = {
        .scope = scope, .walk = walk, .space = store_key_space(store), .picked = json_array()};
    json_t *ids = scope->ids ? json_array() : NULL;
    bool needs_payloads = scope->wants_payloads || walk->filter.text || walk->filter.batch;

    for (char *const *id = scope->ids; id && *id; id++)
        json_array_append_new(ids, json_c_text(*id));
    int status = ask(store, needs_payloads ? "show" : "list", ids, &visit, on_record, error);
    if (status == 0 && json_array_size(visit.picked) > 0)
        status = ask(store, walk->action == FAILED_RETRY ? "retry" : "forget", visit.picked, &visit,
                     on_acted, error);
    json_decref(ids);
    json_decref(visit.picked);
    return status;
}
