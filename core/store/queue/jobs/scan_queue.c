#include "core/store/queue/jobs/scan_queue.h"

int queue_scan_run(const struct store_queue *queue, const struct queue_scan *queue_scan,
                   struct error *error)
{
    redisReply *step = NULL;
    int status = 0;

    for (int64_t place = queue_scan->start; status == 0 && place != PLACE_NONE;
         place = reply_integer(reply_at(step, 0))) {
        struct redis_request *request = store_script(queue_scan->script, queue);
        redis_add_integer(request, place);
        redis_add(request, step ? reply_span(reply_at(step, 1)) : SPAN("0"));
        for (size_t i = 0; i < queue_scan->argument_count; i++)
            redis_add(request, queue_scan->arguments[i]);
        freeReplyObject(step);

        step = redis_call(queue->store->redis, request, error);
        if (!step)
            return -1;
        status = queue_scan->hear ? queue_scan->hear(queue_scan->owner, step, error) : 0;
    }
    freeReplyObject(step);
    return status < 0 ? -1 : 0;
}
