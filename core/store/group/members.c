#include "core/store/group/members.h"

#include "lua/scripts.h"

#include <float.h>
#include <math.h>

enum {
    MATCH_JOBS = 300,
    MATCH_BYTES = 256 << 10,
};

static const double PARKED_SCORE = (double)(INT64_C(1) << PARKED_SCORE_BITS);

bool score_is_parked(double score)
{
    return score >= PARKED_SCORE && score <= DBL_MAX;
}

struct score_range delayed_scores(void)
{
    return (struct score_range){-INFINITY, PARKED_SCORE - 1};
}

static int read_all_scores(const struct store_queue *queue, struct score_range *scores,
                           struct error *error)
{
    struct redis_request *request = redis_command("ZCOUNT");
    int64_t count;

    redis_add_key(request, queue->keys[KEY_DELAYED]);
    redis_add_integer(request, (int64_t)PARKED_SCORE);
    redis_add(request, SPAN("(+inf"));
    if (store_call_for_integer(queue->store, request, &count, error) < 0)
        return -1;
    *scores = (struct score_range){PARKED_SCORE, count > 0 ? DBL_MAX : 0};
    return 0;
}

int group_read_scores(const struct store_queue *queue, const char *name, struct score_range *scores,
                      struct error *error)
{
    if (!name)
        return read_all_scores(queue, scores, error);

    struct redis_request *request = store_script(&script_group_scores, queue);
    group_scores_add_args(request, .name = span_of(name));
    redisReply *reply = redis_call(queue->store->redis, request, error);
    if (!reply)
        return -1;
    if (!span_to_real(reply_span(reply_at(reply, 0)), &scores->lowest) ||
        !span_to_real(reply_span(reply_at(reply, 1)), &scores->highest))
        *scores = (struct score_range){PARKED_SCORE, 0};
    freeReplyObject(reply);
    return 0;
}

int group_match(const struct store_queue *queue, const char *name, const struct span *payloads,
                size_t count, bool *is_member, struct error *error)
{
    for (size_t done = 0; done < count;) {
        struct redis_request *request = store_script(&script_group_match, queue);
        size_t bytes = 0;

        group_match_add_args(request, .name = span_of(name));
        for (size_t i = done; i < count && i < done + MATCH_JOBS && bytes < MATCH_BYTES; i++) {
            redis_add(request, payloads[i]);
            bytes += payloads[i].size;
        }
        redisReply *reply = redis_call(queue->store->redis, request, error);
        if (!reply)
            return -1;
        for (size_t i = 0; i < reply_count(reply) && done < count; i++)
            is_member[done++] = reply_integer(reply_at(reply, i));
        freeReplyObject(reply);
    }
    return 0;
}
