#include "proto/worker_status.h"

enum {
    NUMBER = 0,
    SHORT_TEXT = 256,
    LONG_TEXT = 4096,
    QUEUE_LIST = 256 << 10, /* a thousand of the longest names */
};

/* One table for each struct drives both writing and reading. */
struct field {
    const char *name;
    size_t offset;
    size_t max_bytes; /* of a span; NUMBER for an int64_t */
};

#define WORKER(name) #name, offsetof(struct worker_status, name)
#define JOB(name) #name, offsetof(struct worker_status_job, name)

static const struct field worker_fields[] = {
    {WORKER(host), SHORT_TEXT},
    {WORKER(pid), NUMBER},
    {WORKER(name), SHORT_TEXT},
    {WORKER(queues), QUEUE_LIST},
    {WORKER(state), SHORT_TEXT},
    {WORKER(problem), LONG_TEXT},
    {WORKER(concurrency), NUMBER},
    {WORKER(busy), NUMBER},
    {WORKER(done), NUMBER},
    {WORKER(memory_bytes), NUMBER},
    {WORKER(uptime_ms), NUMBER},
    {WORKER(obeyed), NUMBER},
    {0},
};

static const struct field job_fields[] = {
    {JOB(id), SHORT_TEXT},   {JOB(queue), SHORT_TEXT},
    {JOB(name), SHORT_TEXT}, {JOB(attempt), NUMBER},
    {JOB(age_ms), NUMBER},   {JOB(percent), NUMBER},
    {JOB(note), SHORT_TEXT}, {0},
};

static json_t *write_fields(const struct field *field, const void *source)
{
    json_t *object = json_object();

    for (; field->name; field++) {
        const void *value = (const char *)source + field->offset;
        json_object_set_new(
            object, field->name,
            field->max_bytes == NUMBER
                ? json_integer(*(const int64_t *)value)
                : json_text(span_head(*(const struct span *)value, field->max_bytes)));
    }
    return object;
}

void worker_status_add_job(struct worker_status *status, struct worker_status_job job)
{
    size_t at = status->job_count;

    status->job_count += status->job_count < WORKER_STATUS_MAX_JOBS;
    for (; at > 0 && status->jobs[at - 1].age_ms < job.age_ms; at--)
        if (at < WORKER_STATUS_MAX_JOBS)
            status->jobs[at] = status->jobs[at - 1];
    if (at < WORKER_STATUS_MAX_JOBS)
        status->jobs[at] = job;
}

json_t *worker_status_json(const struct worker_status *status)
{
    json_t *jobs = json_array();

    for (size_t i = 0; i < status->job_count; i++)
        json_array_append_new(jobs, write_fields(job_fields, &status->jobs[i]));
    return JSON_SET(write_fields(worker_fields, status), {"jobs", jobs});
}

static void read_fields(const json_t *object, const struct field *field, void *target)
{
    for (; field->name; field++) {
        void *value = (char *)target + field->offset;
        if (field->max_bytes != NUMBER)
            *(struct span *)value = json_span(json_object_get(object, field->name));
        else if (json_object_get(object, field->name))
            *(int64_t *)value = json_get_count(object, field->name);
    }
}

bool worker_status_parse(struct span json, struct worker_status *status)
{
    *status = (struct worker_status){.parsed = json_parse(json)};
    const json_t *jobs = json_object_get(status->parsed, "jobs");

    read_fields(status->parsed, worker_fields, status);
    for (size_t i = 0; i < json_array_size(jobs) && i < WORKER_STATUS_MAX_JOBS; i++)
        read_fields(json_array_get(jobs, i), job_fields, &status->jobs[status->job_count++]);
    return jobs;
}

void worker_status_free(struct worker_status *status)
{
    json_decref(status->parsed);
}
