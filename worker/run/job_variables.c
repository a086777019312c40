#include "worker/run/job_variables.h"

#include "proto/json/scan.h"
#include "proto/json/value.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

/* Linux allows 128 KiB for one variable, and usually 2 MiB for all with the arguments. */
enum {
    MAX_BYTES_EACH = 127 << 10,
    MAX_BYTES = 512 << 10,
    MAX_MEMBERS = 1000,
};

#define DATA_PREFIX "JOB_DATA_"

static const struct {
    const char *name;
    enum flow_member member;
} flow_variables[] = {
    {"JOB_BATCH", FLOW_BATCH},
    {"JOB_RESULT", FLOW_RESULT},
    {"JOB_ERROR", FLOW_ERROR},
};

/* Ends the variable that starts at `start`, or takes it back if it does not fit. */
static void end_variable(struct buffer *out, size_t start)
{
    struct span variable = span_after(buffer_span(out), start);

    if (variable.size > MAX_BYTES_EACH || out->size > MAX_BYTES ||
        memchr(variable.data, '\0', variable.size))
        out->size = start;
    else
        buffer_add_byte(out, '\0');
}

static void add_variable(struct buffer *out, struct span name_and_equals, struct span value)
{
    size_t start = out->size;

    buffer_add(out, name_and_equals);
    buffer_add(out, value);
    end_variable(out, start);
}

static bool is_variable_name(struct span name)
{
    for (size_t i = 0; i < name.size; i++)
        if (!isalnum((unsigned char)name.data[i]) && name.data[i] != '_')
            return false;
    return name.size > 0;
}

static void add_data_member(struct buffer *out, const struct json_member *member)
{
    enum {
        LONGEST_ESCAPE = 6
    };
    size_t start = out->size;

    if (value_is_container(member->value) || !is_variable_name(member->name) ||
        member->value.size > (size_t)LONGEST_ESCAPE * MAX_BYTES_EACH)
        return;
    buffer_add(out, SPAN(DATA_PREFIX));
    buffer_add(out, member->name);
    buffer_add_byte(out, '=');
    if (value_is_set(member->value))
        value_add_unescaped(out, value_unquoted(member->value));
    end_variable(out, start);
}

static void add_flow_variables(struct buffer *out, const struct job *job)
{
    struct flow flow = flow_parse(job->payload.flow);

    for (size_t i = 0; i < COUNT_OF(flow_variables); i++) {
        struct span value = flow.members[flow_variables[i].member];
        size_t start = out->size;
        if (!value.data)
            continue;
        buffer_printf(out, "%s=", flow_variables[i].name);
        value_add_unescaped(out, value_unquoted(value));
        end_variable(out, start);
    }
}

/* In a queue with no groups, the job may still have been given one. */
static void add_group(struct buffer *out, const struct job *job)
{
    size_t start = out->size;

    if (!job->group && !value_is_set(job->payload.group))
        return;
    buffer_add(out, SPAN("JOB_GROUP="));
    if (job->group)
        buffer_add(out, span_of(job->group));
    else
        value_add_unescaped(out, value_unquoted(job->payload.group));
    end_variable(out, start);
}

void job_variables_add(struct buffer *out, const struct job *job)
{
    add_variable(out, SPAN("JOB_ID="), job->id);
    add_variable(out, SPAN("JOB_NAME="), job->name);
    add_variable(out, SPAN("JOB_QUEUE="), span_of(job->queue));
    buffer_add(out, SPAN("JOB_ATTEMPT="));
    buffer_add_integer(out, job->attempt);
    buffer_add_byte(out, '\0');
    add_flow_variables(out, job);
    add_group(out, job);

    struct span traceparent = payload_traceparent(&job->payload);
    if (traceparent.data)
        add_variable(out, SPAN("TRACEPARENT="), traceparent);

    struct scanner scanner = scan_object(job->payload.data);
    struct json_member member;
    for (int count = 0; count < MAX_MEMBERS && scan_next(&scanner, &member); count++)
        add_data_member(out, &member);
}

void job_variables_forget_inherited(void)
{
    unsetenv("JOB_GROUP");
    unsetenv("TRACEPARENT");
    unsetenv("TRACESTATE"); /* it belongs to that trace */
    for (size_t i = 0; i < COUNT_OF(flow_variables); i++)
        unsetenv(flow_variables[i].name);
    for (char **variable = environ; *variable;) {
        const char *equals = strchr(*variable, '=');
        if (!equals || !span_starts_with(span_of(*variable), SPAN(DATA_PREFIX))) {
            variable++;
            continue;
        }
        char *name = span_copy(span_between(*variable, equals));
        unsetenv(name);
        free(name);
        variable = environ;
    }
}
