#include "schedule/sources/task_job.h"

#include "core/startup/location.h"
#include "core/store/queue/push/push.h"
#include "core/store/schedule/schedule_ops.h"
#include "proto/json/scan.h"

#include <stdlib.h>

/* A string holds JSON, as dispatch's --data does. */
static int read_data(const struct node *data, struct task_job *job, struct error *error)
{
    struct buffer json = {0};

    job->data = SPAN("{}");
    if (!data || data->kind == NODE_NULL)
        return 0;
    if (data->kind == NODE_SCALAR)
        buffer_add(&json, span_trim(span_of(data->text)));
    else
        node_add_json(&json, data);
    job->data = buffer_span(&json);
    document_keep(data->document, json.data);

    const char *problem = scan_value(job->data, SCAN_MAX_DEPTH - 1).problem;
    if (problem)
        return config_fail(data, error, "give a mapping, a list or JSON text (%s)", problem);
    return 0;
}

int task_job_read(const struct node *node, struct task *task, struct task_job *job,
                  struct error *error)
{
    const char *queue = job->options.queue ? job->options.queue : DEFAULT_QUEUE;
    struct envelope envelope = {0};

    job->name = config_text(node_member(node, "job"), error);
    if (!job->name || read_data(node_member(node, "data"), job, error) < 0)
        return -1;
    job->claimant = document_keep(node->document, text_format("a push to %s", queue));
    task->job = job;
    task->action = document_keep(node->document, text_format("job %s on %s", job->name, queue));

    int status = job_options_make_envelope(&job->options, job->name, unix_ms(), &envelope, error);
    if (status == 0)
        status = push_check_size(&envelope, job->data, error);
    if (status < 0)
        config_prefix_error(node, error);
    envelope_free(&envelope);
    return status;
}

struct redis_request *task_job_request(const struct task *task, struct store *store,
                                       const char *scope, int64_t instant, const char *owner,
                                       struct error *error)
{
    struct job_options options = task->job->options;
    options.queue = location_queues(store->app, options.queue);

    struct store_queue *queue = store_queue_new(store, options.queue);
    char *claims = schedule_ops_claims_beside(store, options.queue, scope);
    char *unique_key = text_format("task:%s", task->scope);
    struct redis_request *request = NULL;
    struct envelope envelope = {0};

    if (task->is_without_overlapping && !options.unique_key && !options.is_unique)
        options.unique_key = unique_key;
    if (job_options_make_envelope(&options, task->job->name, unix_ms(), &envelope, error) == 0)
        request = push_claiming(queue, &options, &envelope, task->job->data,
                                &(struct push_claim){claims, instant, owner}, error);
    envelope_free(&envelope);
    free(unique_key);
    free(claims);
    store_queue_free(queue);
    return request;
}
