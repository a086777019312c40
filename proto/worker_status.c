#include "proto/worker_status.h"

#include "proto/scan.h"
#include "proto/value.h"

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

#define WORKER(name, max_bytes)                                                                    \
    {                                                                                              \
#name, offsetof(struct worker_status, name), max_bytes                                     \
    }
#define JOB(name, max_bytes)                                                                       \
    {                                                                                              \
#name, offsetof(struct worker_status_job, name), max_bytes                                 \
    }

static const struct field worker_fields[] = {
    WORKER(host, SHORT_TEXT),
    WORKER(pid, NUMBER),
    WORKER(name, SHORT_TEXT),
    WORKER(queues, QUEUE_LIST),
    WORKER(state, SHORT_TEXT),
    WORKER(problem, LONG_TEXT),
    WORKER(concurrency, NUMBER),
    WORKER(busy, NUMBER),
    WORKER(done, NUMBER),
    WORKER(memory_bytes, NUMBER),
    WORKER(uptime_ms, NUMBER),
    WORKER(obeyed, NUMBER),
    {0},
};

static const struct field job_fields[] = {
    JOB(id, SHORT_TEXT), JOB(queue, SHORT_TEXT), JOB(name, SHORT_TEXT), JOB(attempt, NUMBER),
    JOB(age_ms, NUMBER), JOB(percent, NUMBER),   JOB(note, SHORT_TEXT), {0},
};

/* Leaves the object open. */
static void add_fields(struct buffer *out, const struct field *fields, const void *source)
{
    for (const struct field *field = fields; field->name; field++) {
        const void *value = (const char *)source + field->offset;

        buffer_printf(out, "%c\"%s\":", field == fields ? '{' : ',', field->name);
        if (field->max_bytes == NUMBER)
            buffer_add_integer(out, *(const int64_t *)value);
        else
            value_add_string(out, span_head(*(const struct span *)value, field->max_bytes));
    }
}

void worker_status_add_json(struct buffer *out, const struct worker_status *worker_status)
{
    add_fields(out, worker_fields, worker_status);
    buffer_add(out, SPAN(",\"jobs\":["));
    for (size_t i = 0; i < worker_status->job_count; i++) {
        buffer_add(out, span_of(i > 0 ? "," : ""));
        add_fields(out, job_fields, &worker_status->jobs[i]);
        buffer_add_byte(out, '}');
    }
    buffer_add(out, SPAN("]}"));
}

static void read_value(const struct field *field, struct span json, void *value,
                       struct buffer *texts)
{
    size_t start = texts->size;

    if (field->max_bytes == NUMBER) {
        if (!span_to_count(json, value))
            *(int64_t *)value = -1;
    } else if (value_is_string(json)) {
        value_add_unescaped(texts, value_unquoted(json));
        *(struct span *)value = span_after(buffer_span(texts), start);
    }
}

static bool read_fields(struct span object, const struct field *fields, void *target,
                        struct buffer *texts)
{
    struct scanner scanner = scan_object(object);

    for (struct json_member member; scan_next(&scanner, &member);)
        for (const struct field *field = fields; field->name; field++)
            if (span_equals(member.name, span_of(field->name)))
                read_value(field, member.value, (char *)target + field->offset, texts);
    return !scanner.problem;
}

bool worker_status_parse(struct span json, struct worker_status *worker_status)
{
    *worker_status = (struct worker_status){0};
    if (json.size == 0)
        return false;

    /* No text grows when it is unescaped, so the buffer never moves. */
    buffer_room(&worker_status->texts, 2 * json.size + 16);
    if (!read_fields(json, worker_fields, worker_status, &worker_status->texts))
        return false;

    struct span jobs = scan_member(json, SPAN("jobs"));
    if (!jobs.data)
        return false;
    struct scanner scanner = scan_array(jobs);
    for (struct json_member job;
         worker_status->job_count < WORKER_STATUS_MAX_JOBS && scan_next(&scanner, &job);)
        read_fields(job.value, job_fields, &worker_status->jobs[worker_status->job_count++],
                    &worker_status->texts);
    return true;
}

void worker_status_free(struct worker_status *worker_status)
{
    buffer_free(&worker_status->texts);
}
