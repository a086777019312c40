#include "core/store/census.h"

struct redis_request *census_request(const struct redis_script *script,
                                     const struct store_queue *queue)
{
    struct redis_request *request = redis_script(script);

    store_add_keys(request, queue, KEY_DELAYED, KEY_READY, KEY_RESERVED, KEY_NOTIFY, FLOW_KEYS);
    return request;
}

int census_take(const struct store_queue *queue, const struct census *census, struct error *error)
{
    redisReply *step = NULL;
    int status = 0;

    for (int64_t place = census->start; status == 0 && place != CENSUS_END;
         place = reply_integer(reply_at(step, 0))) {
        struct redis_request *request = census_request(census->script, queue);
        redis_add_integer(request, place);
        redis_add(request, step ? reply_span(reply_at(step, 1)) : SPAN("0"));
        for (size_t i = 0; i < census->argument_count; i++)
            redis_add(request, census->arguments[i]);
        freeReplyObject(step);

        step = redis_call(queue->store->redis, request, error);
        if (!step)
            return -1;
        status = census->hear ? census->hear(census->owner, step, error) : 0;
    }
    freeReplyObject(step);
    return status < 0 ? -1 : 0;
}
