#include "core/report/app_failed.h"

#include "base/clock.h"
#include "core/laravel/application.h"
#include "proto/scan.h"
#include "proto/value.h"

struct visit {
    const struct app_failed_scope *scope;
    struct failed_walk *walk;
    struct key_space space;
    struct buffer picked; /* JSON strings, each followed by a comma */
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

static void on_record(void *owner, struct span row)
{
    struct visit *visit = owner;
    struct buffer texts[5] = {0};
    struct store_queue queue = {0};
    struct failed_record record = {
        .queue = &queue,
        .id = value_member_text(row, "id", &texts[0]),
        .summary = row,
        .history = SPAN("[]"),
        .payload = value_member_text(row, "payload", &texts[1]),
        .exception = value_member_text(row, "exception", &texts[2]),
    };
    struct span job = value_member_text(row, "job", &texts[3]);

    value_member_text(row, "queue", &texts[4]);
    queue.name = (char *)buffer_text(&texts[4]);
    payload_seconds(scan_member(row, SPAN("failed_at")), &record.failed_at_ms);
    record.age_ms = larger(0, unix_ms() - record.failed_at_ms);
    if (is_taken(visit, &record, job)) {
        enum failed_choice choice = visit->walk->choose(visit->walk->owner, &record);
        visit->has_stopped = choice == FAILED_STOP;
        if (choice == FAILED_PICK)
            buffer_printf(&visit->picked, "%.*s,", SPAN_ARGS(scan_member(row, SPAN("id"))));
    }
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        buffer_free(&texts[i]);
}

static void on_acted(void *owner, UNUSED struct span row)
{
    ((struct visit *)owner)->walk->acted_count++;
}

/* `ids` is as in `picked`, or absent for all. laravel/FailedJobs.php reads the question. */
static int ask(const struct store *store, const char *action, struct span ids, struct visit *visit,
               void (*on_row)(void *owner, struct span row), struct error *error)
{
    struct buffer line = {0};

    buffer_printf(&line, "{\"action\":\"%s\",\"newest_first\":%s", action,
                  visit->walk->is_newest_first ? "true" : "false");
    if (ids.data)
        buffer_printf(&line, ",\"ids\":[%.*s]", SPAN_ARGS(span_head(ids, ids.size - 1)));
    buffer_add(&line, SPAN("}\n"));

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

    struct visit visit = {.scope = scope, .walk = walk, .space = store_key_space(store)};
    struct buffer ids = {0};
    bool needs_payloads = scope->wants_payloads || walk->filter.text || walk->filter.batch;

    for (char *const *id = scope->ids; id && *id; id++) {
        value_add_string(&ids, span_of(*id));
        buffer_add_byte(&ids, ',');
    }
    int status = ask(store, needs_payloads ? "show" : "list",
                     scope->ids ? buffer_span(&ids) : NO_SPAN, &visit, on_record, error);
    if (status == 0 && visit.picked.size > 0)
        status = ask(store, walk->action == FAILED_RETRY ? "retry" : "forget",
                     buffer_span(&visit.picked), &visit, on_acted, error);
    buffer_free(&ids);
    buffer_free(&visit.picked);
    return status;
}
