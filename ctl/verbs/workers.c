/* workers: the fleet, and the jobs in its hands. */
#include "base/units.h"
#include "core/store/fleet/fleet.h"
#include "ctl/verb.h"
#include "proto/value.h"

#include <inttypes.h>
#include <stdlib.h>

/* How long workers get to freshen their records. One that is slower shows its last. */
enum {
    REPORT_PATIENCE_MS = 300
};

struct roll {
    const struct invocation *call;
    struct table *workers;
    struct table *jobs;
    size_t job_count;
};

static struct span state_of(const struct fleet_worker *worker)
{
    return worker->is_silent                        ? SPAN("silent")
           : worker->worker_status.problem.size > 0 ? SPAN("failing")
                                                    : worker->worker_status.state;
}

static struct span unless_empty(struct span text)
{
    return text.size > 0 ? text : NO_SPAN;
}

static void add_text(struct buffer *out, const char *before, struct span text)
{
    buffer_add(out, span_of(before));
    if (text.size > 0)
        value_add_string(out, text);
    else
        buffer_add(out, SPAN("null"));
}

static void add_seconds(struct buffer *out, const char *before, int64_t ms)
{
    buffer_add(out, span_of(before));
    buffer_add_thousandths(out, ms);
}

static void add_job_json(struct buffer *out, const struct worker_status_job *job,
                         int64_t silence_ms)
{
    add_text(out, "{\"id\":", job->id);
    add_text(out, ",\"queue\":", job->queue);
    add_text(out, ",\"job\":", job->name);
    buffer_printf(out, ",\"attempt\":%" PRId64, job->attempt);
    add_seconds(out, ",\"age\":", job->age_ms + silence_ms);
    if (job->percent < 0)
        buffer_add(out, SPAN(",\"progress\":null"));
    else
        buffer_printf(out, ",\"progress\":%" PRId64, job->percent);
    add_text(out, ",\"note\":", job->note);
    buffer_add_byte(out, '}');
}

static void print_json(const struct fleet_worker *worker)
{
    const struct worker_status *worker_status = &worker->worker_status;
    struct span rest = worker_status->queues, queue;
    struct buffer out = {0};

    add_text(&out, "{\"host\":", worker_status->host);
    buffer_printf(&out, ",\"pid\":%" PRId64, worker_status->pid);
    add_text(&out, ",\"name\":", worker_status->name);
    add_text(&out, ",\"state\":", state_of(worker));
    add_text(&out, ",\"problem\":", worker_status->problem);
    buffer_add(&out, SPAN(",\"queues\":["));
    for (const char *comma = ""; span_split(&rest, ',', &queue); comma = ",")
        add_text(&out, comma, span_trim(queue));
    buffer_printf(&out,
                  "],\"concurrency\":%" PRId64 ",\"busy\":%" PRId64 ",\"done\":%" PRId64
                  ",\"memory\":%" PRId64,
                  worker_status->concurrency, worker_status->busy, worker_status->done,
                  worker_status->memory_bytes);
    add_seconds(&out, ",\"uptime\":", worker_status->uptime_ms + worker->silence_ms);
    add_seconds(&out, ",\"silence\":", worker->silence_ms);
    buffer_add(&out, SPAN(",\"jobs\":["));
    for (size_t i = 0; i < worker_status->job_count; i++) {
        buffer_add(&out, span_of(i > 0 ? "," : ""));
        add_job_json(&out, &worker_status->jobs[i], worker->silence_ms);
    }
    buffer_add(&out, SPAN("]}\n"));
    output_write(buffer_span(&out));
    buffer_free(&out);
}

static void add_job_row(struct table *table, const struct fleet_worker *worker,
                        const struct worker_status_job *job)
{
    char *holder = text_format("%.*s:%" PRId64, SPAN_ARGS(worker->worker_status.host),
                               worker->worker_status.pid);
    char *progress = text_format("%" PRId64 "%% %.*s", job->percent, SPAN_ARGS(job->note));

    table_text(table, span_of(holder));
    table_text(table, job->queue);
    table_text(table, job->name);
    table_text(table, job->id);
    table_integer(table, job->attempt);
    table_duration(table, job->age_ms + worker->silence_ms);
    table_text(table, job->percent < 0 ? NO_SPAN : span_trim(span_of(progress)));
    free(progress);
    free(holder);
}

static void add_rows(struct roll *roll, const struct fleet_worker *worker)
{
    const struct worker_status *worker_status = &worker->worker_status;
    struct table *table = roll->workers;
    char *busy =
        text_format("%" PRId64 "/%" PRId64, worker_status->busy, worker_status->concurrency);

    table_text(table, worker_status->host);
    table_integer(table, worker_status->pid);
    table_text(table, unless_empty(worker_status->name));
    table_text(table, state_of(worker));
    table_text(table, span_of(busy));
    table_integer(table, worker_status->done);
    table_text(table, span_of(size_text(worker_status->memory_bytes).text));
    table_duration(table, worker_status->uptime_ms + worker->silence_ms);
    table_text(table, worker_status->queues);
    free(busy);
    for (size_t i = 0; i < worker_status->job_count; i++)
        add_job_row(roll->jobs, worker, &worker_status->jobs[i]);
    roll->job_count += worker_status->job_count;
}

static bool serves_any(const struct worker_status *worker_status, const struct invocation *call)
{
    struct key_space space = store_key_space(call->store);
    struct span queue;

    for (struct span rest = span_of(call->queues); span_split(&rest, ',', &queue);)
        if (queue_is_listed(&space, worker_status->queues, span_trim(queue)))
            return true;
    return false;
}

static void show_worker(void *owner, const struct fleet_worker *worker)
{
    struct roll *roll = owner;

    if (roll->call->queues && !serves_any(&worker->worker_status, roll->call))
        return;
    if (roll->call->is_json)
        print_json(worker);
    else
        add_rows(roll, worker);
}

static int run_workers(const struct invocation *call, struct error *error)
{
    static const char *const worker_columns[] = {"host", "pid",    "name",   "state",  "busy",
                                                 "done", "memory", "uptime", "queues", NULL};
    static const char *const job_columns[] = {"worker",  "queue", "job",      "id",
                                              "attempt", "age",   "progress", NULL};
    struct roll roll = {call, table_new(worker_columns, call->is_json),
                        table_new(job_columns, call->is_json), 0};
    int64_t serial;

    /* A user who may only read still gets the records as they are. */
    if (fleet_give_order(call->store, FLEET_REPORT, &serial, error) == 0)
        fleet_await(call->store, serial, REPORT_PATIENCE_MS, error);

    int status = fleet_walk(call->store, show_worker, &roll, error);
    table_finish(roll.workers, status == 0 ? "No worker is running." : NULL);
    output_write(span_of(roll.job_count > 0 ? "\n" : ""));
    table_finish(roll.jobs, NULL);
    return status;
}

const struct verb verb_workers = {
    .name = "workers",
    .summary = "List the workers of every host, and the jobs in their hands",
    .details = "Each pool is a row. A silent one has died, is frozen or cannot reach Redis.",
    .shared_flags = TAKES_QUEUE | TAKES_JSON,
    .run = run_workers,
};
