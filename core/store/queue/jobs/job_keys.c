#include "core/store/queue/jobs/job_keys.h"

#include "core/store/queue/jobs/jobs.h"
#include "lua/scripts.h"
#include "proto/job/flow.h"
#include "proto/json/value.h"

#include <stdlib.h>

enum {
    KEYS_PER_DELETION = 1000
};

char *job_key(const struct store_queue *queue, const char *kind, struct span id)
{
    char *name = text_format("%s:%.*s", kind, SPAN_ARGS(id));
    char *key = store_key_beside(queue, name);

    free(name);
    return key;
}

void job_keys_add_attempts(struct redis_request *request, const struct store_queue *queue,
                           struct span id)
{
    store_add_own_key(request, job_key(queue, "history", id));
}

void job_keys_add_results(struct redis_request *request, const struct store_queue *queue,
                          struct span id)
{
    store_add_own_key(request, job_key(queue, "results", id));
}

void job_keys_delete_attempts(struct redis_request **request, const struct store_queue *queue,
                              struct span id)
{
    if (!*request)
        *request = redis_command("DEL");
    job_keys_add_attempts(*request, queue, id);
}

void job_keys_move_result(struct redis_request **request, const struct store_queue *queue,
                          const struct payload *payload)
{
    struct flow flow = flow_parse(payload->flow);
    struct span keep = flow.members[FLOW_KEEP];
    struct span batch = flow.members[FLOW_BATCH];
    struct span group = batch.data ? batch : flow.members[FLOW_ROOT];

    /* A duplicate of a unique job may have asked for its result. */
    if ((!keep.data || span_equals(keep, SPAN("0"))) && !flow.members[FLOW_UNIQUE].data)
        return;
    if (!*request)
        *request = store_script(&script_results_move, queue);
    job_keys_add_results(*request, queue, group.data ? value_unquoted(group) : payload_id(payload));
}

static int call_if_any(struct store *store, struct redis_request *request, struct error *error)
{
    return request ? store_call_for_integer(store, request, &(int64_t){0}, error) : 0;
}

int job_keys_clean_up(const struct store_queue *queue, const redisReply *payloads, size_t first,
                      struct error *error)
{
    struct redis_request *attempts = NULL, *results = NULL;
    struct buffer text = {0};

    for (size_t i = first; i < reply_count(payloads); i++) {
        struct listed_job job = {.queue = queue};

        jobs_read(&job, reply_span(reply_at(payloads, i)), &text);
        job_keys_delete_attempts(&attempts, queue, job.id);
        job_keys_move_result(&results, queue, &job.payload);
    }
    buffer_free(&text);
    if (call_if_any(queue->store, attempts, error) < 0) {
        redis_request_free(results);
        return -1;
    }
    return call_if_any(queue->store, results, error);
}

int job_keys_read_attempts(const struct store_queue *queue, struct span id, struct buffer *out,
                           struct error *error)
{
    struct redis_request *request = redis_script(&script_attempts_read);

    attempts_read_add_keys(request, .attempts = job_key(queue, "history", id));
    redisReply *reply = redis_call(queue->store->redis, request, error);
    if (!reply)
        return -1;
    buffer_add(out, reply_span(reply));
    freeReplyObject(reply);
    return 0;
}

struct found_keys {
    char *stem;
    struct buffer keys; /* each ends in a NUL */
};

static void note_attempts_key(void *owner, struct span key)
{
    for (struct found_keys *found = owner; found->stem; found++) {
        struct span stem = span_of(found->stem);

        /* With another colon it may be a key of a queue whose name begins like the stem. */
        if (span_starts_with(key, stem) && !span_find(span_after(key, stem.size), SPAN(":")) &&
            !memchr(key.data, '\0', key.size)) {
            buffer_add(&found->keys, key);
            buffer_add_byte(&found->keys, '\0');
        }
    }
}

static int delete_keys(struct store *store, struct span keys, struct error *error)
{
    for (const char *key = keys.data; key != span_end(keys);) {
        struct redis_request *request = redis_command("DEL");

        for (int i = 0; i < KEYS_PER_DELETION && key != span_end(keys); i++) {
            redis_add_key(request, key);
            key += strlen(key) + 1;
        }
        if (call_if_any(store, request, error) < 0)
            return -1;
    }
    return 0;
}

void job_keys_delete_all_attempts(struct store *store, char *const *names)
{
    struct key_space space = store_key_space(store);
    char *pattern = key_pattern(store->prefix, OWN_KEY_STEM "*:history:*");
    struct error ignored;
    size_t count = 0;

    while (names[count])
        count++;
    struct found_keys *found = allocate(count + 1, sizeof *found);
    for (size_t i = 0; i < count; i++)
        found[i].stem = key_beside_queue(&space, names[i], "history:");

    int status = redis_scan(store->redis, pattern, note_attempts_key, found, &ignored);
    for (size_t i = 0; i < count; i++) {
        if (status == 0 && found[i].keys.size > 0)
            status = delete_keys(store, buffer_span(&found[i].keys), &ignored);
        buffer_free(&found[i].keys);
        free(found[i].stem);
    }
    free(pattern);
    free(found);
}
