#include "core/report/app_failed.h"

#include "base/clock.h"
#include "core/laravel/ask.h"

enum {
    MIN_PAUSE_MS = 10000,
    /* Nothing else is served meanwhile, so a slow application is asked more rarely. */
    PAUSE_PER_ASKING_TIME = 20,
};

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

/* laravel/FailedJobs.php writes the row. */
static void take_count(void *owner, const json_t *row)
{
    struct app_failed_counts *app_counts = owner;

    if (!queue_name_problem(json_get_text(row, "queue")) && json_get_count(row, "count") >= 0)
        json_array_append_new(app_counts->rows, json_deep_copy(row));
}

void app_failed_counts_refresh(struct app_failed_counts *app_counts, const struct store *store)
{
    const struct laravel_question question = {
        .words = (const char *const[]){"count", "queue:failed", NULL},
        .on_row = take_count,
        .owner = app_counts,
    };
    int64_t started_ms = monotonic_ms();
    struct error error;

    if (!store->app || started_ms < app_counts->stale_at_ms)
        return;
    json_decref(app_counts->rows);
    app_counts->rows = json_array();
    if (laravel_ask(store->app, &question, &error) < 0) {
        error_prefix(&error, "only the failed jobs in Redis are counted");
        error_report(&error);
    }

    int64_t now_ms = monotonic_ms();
    app_counts->stale_at_ms =
        now_ms + larger(MIN_PAUSE_MS, (now_ms - started_ms) * PAUSE_PER_ASKING_TIME);
}

char **app_failed_counts_add_queues(const struct app_failed_counts *app_counts,
                                    const struct store *store, char **names)
{
    struct key_space space = store_key_space(store);

    for (size_t i = 0; i < json_array_size(app_counts->rows); i++) {
        const char *queue = json_get_text(json_array_get(app_counts->rows, i), "queue").data;
        size_t at = 0;
        while (names[at] && !queue_is_same(&space, names[at], queue))
            at++;
        if (!names[at]) {
            names = reallocate(names, at + 2, sizeof *names);
            names[at] = text_copy(queue);
            names[at + 1] = NULL;
        }
    }
    return names;
}

void app_failed_counts_apply(const struct app_failed_counts *app_counts, const struct store *store,
                             struct overview *overview)
{
    struct key_space space = store_key_space(store);

    for (size_t at = 0; at < overview->queue_count; at++) {
        struct queue_overview *queue = &overview->queues[at];
        for (size_t i = 0; i < json_array_size(app_counts->rows); i++) {
            const json_t *row = json_array_get(app_counts->rows, i);
            if (queue_is_same(&space, queue->name, json_get_text(row, "queue").data))
                queue->app_failed += json_get_count(row, "count");
        }
        queue->counts.failed += queue->app_failed;
    }
}
