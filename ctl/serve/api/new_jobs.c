#include "ctl/serve/api/new_jobs.h"

#include "base/clock.h"
#include "base/text.h"
#include "core/startup/job_flags.h"
#include "core/store/queue/push/push.h"
#include "proto/json/scan.h"
#include "proto/json/value.h"

#include <stdlib.h>

enum {
    MAX_MEMBERS = 64, /* more than there are names for */
    QUOTED_BYTES = 80,
    TEXTS_PER_GROWTH = 64,
};

/* One job's object, while it is read. */
struct reading {
    struct new_jobs *jobs;
    struct new_job *job;
    const char *name;
    const char *seen[MAX_MEMBERS];
    size_t seen_count;
};

/* Takes over the text, which then lasts as long as the jobs. NULL if it has a NUL. */
static char *keep_text(struct new_jobs *jobs, struct buffer *text, struct error *error)
{
    if (strlen(buffer_text(text)) != text->size) {
        buffer_free(text);
        error_set(error, EX_USAGE, "only \"data\" can hold a NUL");
        return NULL;
    }
    if (jobs->text_count % TEXTS_PER_GROWTH == 0)
        jobs->texts = reallocate(jobs->texts, jobs->text_count + TEXTS_PER_GROWTH, sizeof(char *));
    return jobs->texts[jobs->text_count++] = text->data;
}

/* The text of a string, number or boolean, as it would follow a flag. */
static char *keep_scalar(struct new_jobs *jobs, struct span value, struct error *error)
{
    struct buffer text = {0};

    value_add_unescaped(&text, value_unquoted(value));
    return keep_text(jobs, &text, error);
}

static int apply_scalar(struct reading *reading, const struct option_spec *spec, struct span value,
                        struct error *error)
{
    if (value_is_container(value) || !value_is_set(value))
        return fail(error, EX_USAGE, "it must be a string, a number, true or false");

    const char *text = keep_scalar(reading->jobs, value, error);
    return text ? option_apply(spec, text, &reading->job->options, error) : -1;
}

static int apply_each(struct reading *reading, const struct option_spec *spec, struct span array,
                      struct error *error)
{
    struct scanner scanner = scan_array(array);

    for (struct json_member item; scan_next(&scanner, &item);)
        if (apply_scalar(reading, spec, item.value, error) < 0)
            return -1;
    return 0;
}

static int apply_joined(struct reading *reading, const struct option_spec *spec, struct span array,
                        struct error *error)
{
    struct scanner scanner = scan_array(array);
    struct buffer joined = {0};
    size_t count = 0;

    for (struct json_member item; scan_next(&scanner, &item); count++) {
        if (value_is_container(item.value) || !value_is_set(item.value)) {
            buffer_free(&joined);
            return fail(error, EX_USAGE, "its items must be strings or numbers");
        }
        buffer_add(&joined, count > 0 ? SPAN(",") : NO_SPAN);
        value_add_unescaped(&joined, value_unquoted(item.value));
    }
    if (count == 0)
        return 0;

    const char *text = keep_text(reading->jobs, &joined, error);
    return text ? option_apply(spec, text, &reading->job->options, error) : -1;
}

/* An array stands for a flag's list between commas, or for a flag that is repeated. */
static int apply_option(struct reading *reading, const struct option_spec *spec, struct span value,
                        struct error *error)
{
    bool is_array = *value.data == '[';

    if (!value_is_set(value))
        return 0;
    if (is_array && span_find(span_of(spec->value_name), SPAN(",...")))
        return apply_joined(reading, spec, value, error);
    if (is_array && spec->offset == offsetof(struct job_options, tags))
        return apply_each(reading, spec, value, error);
    return apply_scalar(reading, spec, value, error);
}

static int read_value(struct reading *reading, const char *name, struct span value,
                      struct error *error)
{
    if (strcmp(name, "data") == 0) {
        reading->job->data = value;
        return 0;
    }
    if (strcmp(name, "job") == 0) {
        if (!value_is_string(value))
            return fail(error, EX_USAGE, "it must be a string");
        reading->name = keep_scalar(reading->jobs, value, error);
        return reading->name ? 0 : -1;
    }

    const struct option_spec *spec = option_find(&job_option_table, name);
    return spec ? apply_option(reading, spec, value, error)
                : fail(error, EX_USAGE, "a job has no such option");
}

/* Parsers differ in which of two equal names counts, so a proxy that checks could be misled. */
static int note_name(struct reading *reading, const char *name, struct error *error)
{
    for (size_t i = 0; i < reading->seen_count; i++)
        if (strcmp(reading->seen[i], name) == 0)
            return fail(error, EX_USAGE, "it is given twice");
    if (reading->seen_count < MAX_MEMBERS)
        reading->seen[reading->seen_count++] = name;
    return 0;
}

static int read_member(struct reading *reading, const struct json_member *member,
                       struct error *error)
{
    struct buffer text = {0};

    value_add_unescaped(&text, member->name);
    char *name = keep_text(reading->jobs, &text, error);
    if (!name)
        return -1;
    for (char *at = name; (at = strchr(at, '_'));)
        *at = '-';
    if (note_name(reading, name, error) == 0 &&
        read_value(reading, name, member->value, error) == 0)
        return 0;
    error_prefix(error, "\"%.*s\"", SPAN_ARGS(utf8_head(span_of(name), QUOTED_BYTES)));
    return -1;
}

static int check_name(struct job_options *options, const struct accept_list *accepted,
                      struct span name, struct error *error)
{
    options->is_by_wildcard |= !accept_spells_out(accepted, name);
    return accept_check_name(accepted, name, error);
}

/* The names are checked as the options have them, which is as the payload will. */
static int check_accepted(const struct reading *reading, const struct accept_list *accepted,
                          struct error *error)
{
    struct job_options *options = &reading->job->options;
    const char *names[] = {reading->name, options->catch_job, options->finally_job};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i] && check_name(options, accepted, span_of(names[i]), error) < 0)
            return -1;
    for (size_t i = 0; i < options->then.count; i++)
        if (check_name(options, accepted, options->then.names[i], error) < 0)
            return -1;
    return accept_check_data(reading->job->data, error);
}

static int read_job(struct new_jobs *jobs, struct span object, const struct accept_list *accepted,
                    const char *traceparent, struct error *error)
{
    struct new_job *job = &jobs->each[jobs->count++];
    struct reading reading = {jobs, job, .name = NULL};
    struct scanner scanner = scan_object(object);

    *job = (struct new_job){.options = job_option_defaults, .data = SPAN("{}")};
    job->options.keep_result_ms = DEFAULT_KEEP_RESULT_MS;
    job->options.traceparent = traceparent;
    job->options.is_from_api = true;
    for (struct json_member member; scan_next(&scanner, &member);)
        if (read_member(&reading, &member, error) < 0)
            return -1;
    if (scanner.problem)
        return fail(error, EX_USAGE, "a job must be a JSON object: %s", scanner.problem);
    if (!reading.name)
        return fail(error, EX_USAGE, "\"job\" is missing");
    if (job_name_check(span_of(reading.name), error) < 0 ||
        check_accepted(&reading, accepted, error) < 0)
        return -1;
    return job_options_make_envelope(&job->options, reading.name, unix_ms(), &job->envelope, error);
}

static int read_array(struct new_jobs *jobs, struct span array, const struct accept_list *accepted,
                      const char *traceparent, struct error *error)
{
    struct scanner scanner = scan_array(array);
    struct json_member item;
    size_t count = 0;

    while (count <= MAX_JOBS_PER_REQUEST && scan_next(&scanner, &item))
        count++;
    if (scanner.problem)
        return fail(error, EX_USAGE, "the body is not valid JSON: %s", scanner.problem);
    if (count > MAX_JOBS_PER_REQUEST)
        return fail(error, EX_USAGE, "a request can have %d jobs at most", MAX_JOBS_PER_REQUEST);

    jobs->each = allocate(count, sizeof *jobs->each);
    size_t debounced_count = 0;
    for (scanner = scan_array(array); scan_next(&scanner, &item);) {
        if (read_job(jobs, item.value, accepted, traceparent, error) < 0) {
            error_prefix(error, "the job at index %zu", jobs->count - 1);
            return -1;
        }
        debounced_count += jobs->each[jobs->count - 1].options.debounce_ms > 0;
    }
    if (debounced_count > MAX_DEBOUNCED_JOBS)
        return fail(error, EX_USAGE, "a request can have %d debounced jobs at most",
                    MAX_DEBOUNCED_JOBS);
    return 0;
}

int new_jobs_read(struct span body, const struct accept_list *accepted, const char *traceparent,
                  struct new_jobs *jobs, struct error *error)
{
    body = text_without_bom(body);
    *jobs = (struct new_jobs){.is_array = span_starts_with(span_trim(body), SPAN("["))};
    if (jobs->is_array)
        return read_array(jobs, body, accepted, traceparent, error);
    jobs->each = allocate(1, sizeof *jobs->each);
    return read_job(jobs, body, accepted, traceparent, error);
}

void new_jobs_free(struct new_jobs *jobs)
{
    for (size_t i = 0; i < jobs->count; i++)
        envelope_free(&jobs->each[i].envelope);
    for (size_t i = 0; i < jobs->text_count; i++)
        free(jobs->texts[i]);
    free(jobs->texts);
    free(jobs->each);
}
