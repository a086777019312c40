#include "ctl/serve/api/job_target.h"

#include "base/text.h"
#include "core/config/options.h"
#include "proto/job/api_job.h"

#include <event2/keyvalq_struct.h>

enum {
    MAX_WAIT_MS = 5 * 60 * 1000,
    QUOTED_BYTES = 80,
};

static int read_parameter(const struct evkeyval *parameter, struct job_target *target,
                          struct error *error)
{
    const char *queue = NULL;

    if (strcmp(parameter->key, "queue") == 0) {
        if (target->queue)
            return fail(error, EX_USAGE, "it is given twice");
        if (option_queue(parameter->value, &queue, error) < 0)
            return -1;
        target->queue = text_copy(queue);
        return 0;
    }
    if (strcmp(parameter->key, "wait") != 0)
        return fail(error, EX_USAGE, "the parameters are \"queue\" and \"wait\"");
    if (option_duration(parameter->value, &target->wait_ms, error) < 0)
        return -1;
    return target->wait_ms <= MAX_WAIT_MS
               ? 0
               : fail(error, EX_USAGE, "it can be %s at most", duration_text(MAX_WAIT_MS).text);
}

int job_target_read(struct evhttp_request *request, struct span id, struct job_target *target,
                    struct error *error)
{
    const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
    struct evkeyvalq parameters;
    const struct evkeyval *parameter;
    int status = 0;

    if (evhttp_parse_query_str(query ? query : "", &parameters) < 0)
        return fail(error, EX_USAGE, "parameters must look like NAME=VALUE&NAME=VALUE");
    TAILQ_FOREACH (parameter, &parameters, next) {
        status = read_parameter(parameter, target, error);
        if (status < 0) {
            error_prefix(error, "\"%.*s\"",
                         SPAN_ARGS(utf8_head(span_of(parameter->key), QUOTED_BYTES)));
            break;
        }
    }
    evhttp_clear_headers(&parameters);
    if (status < 0)
        return -1;
    if (!api_id_is_marked(id))
        return job_target_fail_unknown(error);
    memcpy(target->id, id.data, UUID_LENGTH);
    return 0;
}

int job_target_fail_unknown(struct error *error)
{
    return fail(
        error, EX_CHECK_FAILED,
        "no job with this id came to this queue through the API, or its result has expired");
}

json_t *job_target_view(const struct job_target *target, const struct store_queue *queue,
                        struct span state)
{
    return JSON_OBJECT_OF({"id", json_c_text(target->id)}, {"queue", json_c_text(queue->name)},
                          {"state", json_text(state)});
}

json_t *job_target_view_end(const struct job_target *target, const struct store_queue *queue,
                            struct flow_result end)
{
    json_t *view = job_target_view(target, queue, end.ending);
    struct span text = end.text, line = SPAN("");

    text.size -= span_ends_with(text, SPAN("\n"));
    if (span_equals(end.ending, SPAN("done")))
        return JSON_SET(view, {"result", json_text(text)});
    if (!span_equals(end.ending, SPAN("failed")))
        return view;

    /* The cause is the third line: see struct flow_result. */
    for (int i = 0; i < 3; i++)
        span_split(&text, '\n', &line);
    return JSON_SET(view, {"reason", json_text(line)},
                    {"output", text.size > 0 ? json_text(text) : NULL});
}
