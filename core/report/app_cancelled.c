#include "core/report/app_cancelled.h"

#include "core/laravel/ask.h"
#include "proto/json/value.h"

enum {
    BYTES_PER_BOOT = 16 << 20
};

static void on_problem(void *owner, const json_t *row)
{
    struct app_cancelled *cancelled = owner;
    const char *problem = json_string_value(json_object_get(row, "problem"));

    cancelled->status = fail(&cancelled->error, EX_CONFIG, "%s", problem ? problem : "");
}

/* laravel/Cancellations.php reads the rows. */
static void tell_application(struct app_cancelled *cancelled)
{
    const struct laravel_app *app = cancelled->store->app;

    buffer_add_byte(&cancelled->rows, '\n');
    const struct laravel_question question = {
        .words = (const char *const[]){"cancelled", "queue:clear", app->connection, NULL},
        .line = buffer_span(&cancelled->rows),
        .on_row = on_problem,
        .owner = cancelled,
        .base = cancelled->base,
    };
    if (laravel_ask(app, &question, &cancelled->error) < 0)
        cancelled->status = -1;
    buffer_clear(&cancelled->rows);
}

static void on_deleted(void *owner, const struct listed_job *job)
{
    struct app_cancelled *cancelled = owner;
    struct buffer *rows = &cancelled->rows;

    if (!span_find(job->payload.job, SPAN("CallQueuedHandler@call")))
        return;
    if (!cancelled->store->app) {
        cancelled->untold_count++;
        return;
    }
    buffer_add(rows, SPAN("{\"queue\":"));
    value_add_string(rows, span_of(job->queue->name));
    buffer_add(rows, SPAN(",\"payload\":"));
    value_add_string(rows, job->payload.text);
    buffer_add(rows, SPAN("}\n"));
    if (rows->size >= BYTES_PER_BOOT)
        tell_application(cancelled);
}

void app_cancelled_begin(struct app_cancelled *cancelled, const struct store *store)
{
    *cancelled = (struct app_cancelled){.listener = {on_deleted, cancelled}, .store = store};
}

int app_cancelled_finish(struct app_cancelled *cancelled, int status, struct error *error)
{
    if (cancelled->rows.size > 0)
        tell_application(cancelled);
    buffer_free(&cancelled->rows);
    if (status < 0 || cancelled->status == 0)
        return status;
    return fail(error, EX_CONFIG, "deleted, but a unique lock or a batch may be left as it was: %s",
                cancelled->error.message);
}
