#include "ctl/views/worker.h"

#include "base/units.h"

#include <inttypes.h>
#include <stdlib.h>

const struct column worker_columns[] = {
    {"host", "host", CELL_PLAIN},     {"pid", "pid", CELL_PLAIN},
    {"name", "name", CELL_OPTIONAL},  {"state", "state", CELL_PLAIN},
    {"busy", "load", CELL_PLAIN},     {"done", "done", CELL_PLAIN},
    {"memory", "memory", CELL_PLAIN}, {"uptime", "uptime_ms", CELL_DURATION},
    {"queues", "queues", CELL_PLAIN}, {0},
};

const struct column worker_job_columns[] = {
    {"worker", "worker", CELL_PLAIN},     {"queue", "queue", CELL_PLAIN},
    {"job", "name", CELL_PLAIN},          {"id", "id", CELL_PLAIN},
    {"attempt", "attempt", CELL_PLAIN},   {"age", "age_ms", CELL_DURATION},
    {"progress", "progress", CELL_PLAIN}, {0},
};

static const struct column json_columns[] = {
    {"host", "host", CELL_OPTIONAL},
    {"pid", "pid", CELL_PLAIN},
    {"name", "name", CELL_OPTIONAL},
    {"state", "state", CELL_OPTIONAL},
    {"problem", "problem", CELL_OPTIONAL},
    {"queues", "queues", CELL_PLAIN},
    {"concurrency", "concurrency", CELL_PLAIN},
    {"busy", "busy", CELL_PLAIN},
    {"done", "done", CELL_PLAIN},
    {"memory", "memory_bytes", CELL_PLAIN},
    {"uptime", "uptime_ms", CELL_DURATION},
    {"silence", "silence_ms", CELL_DURATION},
    {"jobs", "jobs", CELL_PLAIN},
    {0},
};

static const struct column json_job_columns[] = {
    {"id", "id", CELL_OPTIONAL},      {"queue", "queue", CELL_OPTIONAL},
    {"job", "name", CELL_OPTIONAL},   {"attempt", "attempt", CELL_PLAIN},
    {"age", "age_ms", CELL_DURATION}, {"progress", "percent", CELL_PLAIN},
    {"note", "note", CELL_OPTIONAL},  {0},
};

json_t *worker_view(const struct fleet_worker *worker)
{
    return JSON_OBJECT_OF({"silence_ms", json_count(worker->silence_ms)},
                          {"is_silent", json_boolean(worker->is_silent)},
                          {"presence", worker_status_json(&worker->worker_status)});
}

/* The worker's own record, with its times brought up to now. */
static json_t *row_of(const struct fleet_worker *worker)
{
    const struct worker_status *status = &worker->worker_status;
    struct span state = worker->is_silent          ? SPAN("silent")
                        : status->problem.size > 0 ? SPAN("failing")
                                                   : status->state;
    json_t *row = worker_status_json(status);

    for (size_t i = 0; i < status->job_count; i++)
        JSON_SET(json_array_get(json_object_get(row, "jobs"), i),
                 {"age_ms", json_count(status->jobs[i].age_ms + worker->silence_ms)},
                 {"percent", json_count(status->jobs[i].percent)});
    return JSON_SET(row, {"state", json_text(state)},
                    {"uptime_ms", json_count(status->uptime_ms + worker->silence_ms)},
                    {"silence_ms", json_count(worker->silence_ms)});
}

json_t *worker_json_row(const struct fleet_worker *worker)
{
    json_t *row = row_of(worker), *jobs = json_object_get(row, "jobs"), *queues = json_array();

    for (struct span rest = worker->worker_status.queues, name; span_split(&rest, ',', &name);)
        json_array_append_new(queues,
                              span_trim(name).size ? json_text(span_trim(name)) : json_null());
    for (size_t i = 0; i < json_array_size(jobs); i++)
        json_array_set_new(jobs, i,
                           columns_select(json_job_columns, json_incref(json_array_get(jobs, i))));
    return columns_select(json_columns, JSON_SET(row, {"queues", queues}));
}

void worker_add_rows(const struct fleet_worker *worker, struct table *workers, struct table *jobs)
{
    const struct worker_status *status = &worker->worker_status;
    char *name = text_format("%.*s:%" PRId64, SPAN_ARGS(status->host), status->pid);
    json_t *row = row_of(worker);

    for (size_t i = 0; i < status->job_count; i++) {
        const struct worker_status_job *job = &status->jobs[i];
        char *progress = text_format("%" PRId64 "%% %.*s", job->percent, SPAN_ARGS(job->note));

        table_add(jobs,
                  JSON_SET(json_incref(json_array_get(json_object_get(row, "jobs"), i)),
                           {"worker", json_c_text(name)},
                           {"progress",
                            job->percent < 0 ? NULL : json_text(span_trim(span_of(progress)))}));
        free(progress);
    }
    table_add(workers, JSON_SET(row,
                                {"load", json_sprintf("%" PRId64 "/%" PRId64, status->busy,
                                                      status->concurrency)},
                                {"memory", json_string(size_text(status->memory_bytes).text)}));
    free(name);
}
