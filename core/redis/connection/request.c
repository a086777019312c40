#include "core/redis/connection/request.h"

#include <stdlib.h>

static void add_length(struct buffer *out, char type, size_t length)
{
    buffer_add_byte(out, type);
    buffer_add_integer(out, (int64_t)length);
    buffer_add(out, SPAN("\r\n"));
}

static void add_bulk(struct buffer *out, struct span bytes)
{
    add_length(out, '$', bytes.size);
    buffer_add(out, bytes);
    buffer_add(out, SPAN("\r\n"));
}

static void add_bulk_integer(struct buffer *out, int64_t value)
{
    char digits[32];
    struct buffer text = {digits, 0, sizeof digits};

    buffer_add_integer(&text, value);
    add_bulk(out, buffer_span(&text));
}

struct redis_request *redis_script(const struct redis_script *script)
{
    struct redis_request *request = allocate(1, sizeof *request);
    request->script = script;
    buffer_grow(&request->arguments, 768);
    return request;
}

struct redis_request *redis_command(const char *name)
{
    struct redis_request *request = redis_script(NULL);
    redis_add(request, span_of(name));
    return request;
}

struct redis_request *redis_request_copy(const struct redis_request *request)
{
    struct redis_request *copy = allocate(1, sizeof *copy);

    *copy = *request;
    copy->arguments = (struct buffer){0};
    buffer_add(&copy->arguments, buffer_span(&request->arguments));
    return copy;
}

void redis_request_free(struct redis_request *request)
{
    if (!request)
        return;
    freeReplyObject(request->unreplicated);
    buffer_free(&request->arguments);
    buffer_free(&request->anchors);
    free(request);
}

void redis_add_key(struct redis_request *request, const char *key)
{
    redis_add(request, span_of(key));
    if (request->key_count++ == 0) {
        request->key_size = strlen(key);
        request->key_offset = request->arguments.size - SPAN("\r\n").size - request->key_size;
    }
}

void redis_add_anchor(struct redis_request *request, const char *key)
{
    add_bulk(&request->anchors, span_of(key));
    request->anchor_count++;
}

void redis_add(struct redis_request *request, struct span argument)
{
    add_bulk(&request->arguments, argument);
    request->argument_count++;
}

void redis_add_all(struct redis_request *request, const struct redis_request *other)
{
    buffer_add(&request->arguments, buffer_span(&other->arguments));
    request->argument_count += other->argument_count;
}

void redis_add_words(struct redis_request *request, const char *words)
{
    for (struct span rest = span_of(words), word; span_split(&rest, ' ', &word);)
        redis_add(request, word);
}

void redis_add_integer(struct redis_request *request, int64_t argument)
{
    add_bulk_integer(&request->arguments, argument);
    request->argument_count++;
}

struct span redis_request_route(const struct redis_request *request)
{
    if (request->key_count == 0)
        return span_of(request->shard_key);
    return (struct span){request->arguments.data + request->key_offset, request->key_size};
}

struct span redis_request_key(const struct redis_request *request, size_t index,
                              struct span previous)
{
    if (index == 0)
        return redis_request_route(request);

    char *length_end;
    size_t size = strtoul(span_end(previous) + SPAN("\r\n$").size, &length_end, 10);
    return (struct span){length_end + SPAN("\r\n").size, size};
}

static void add_script_call(const struct redis_request *request, struct buffer *out)
{
    const struct redis_script *script = request->script;
    bool is_anchored = request->anchor_count > 0;

    if (request->needs_source) {
        struct span check = span_of(is_anchored ? script->anchor_check : "");
        struct span source = span_of(script->source);
        add_bulk(out, SPAN("EVAL"));
        add_length(out, '$', check.size + source.size);
        buffer_add(out, check);
        buffer_add(out, source);
        buffer_add(out, SPAN("\r\n"));
    } else {
        add_bulk(out, SPAN("EVALSHA"));
        add_bulk(out, span_of(is_anchored ? script->anchored_sha1 : script->sha1));
    }
    add_bulk_integer(out, (int64_t)(request->anchor_count + request->key_count));
    if (is_anchored)
        buffer_add(out, buffer_span(&request->anchors));
}

void redis_request_write(const struct redis_request *request, struct buffer *out)
{
    if (request->unreplicated) {
        add_length(out, '*', 3);
        add_bulk(out, SPAN("WAIT"));
        add_bulk_integer(out, request->replicas);
        add_bulk_integer(out, request->blocks_ms);
        return;
    }
    add_length(out, '*',
               request->argument_count + (request->script ? 3 + request->anchor_count : 0));
    if (request->script)
        add_script_call(request, out);
    buffer_add(out, buffer_span(&request->arguments));
}

void redis_request_finish(struct redis_request *request, struct redis_result result)
{
    if (request->callback)
        request->callback(request->owner, &result);
    freeReplyObject(result.reply);
    redis_request_free(request);
}

struct redis_request *request_list_take(struct request_list *list)
{
    struct redis_request *request = STAILQ_FIRST(list);
    if (request)
        STAILQ_REMOVE_HEAD(list, next);
    return request;
}

void request_list_free(struct request_list *list)
{
    for (struct redis_request *request; (request = request_list_take(list));)
        redis_request_free(request);
}

void request_list_fail(struct request_list *list, const struct redis_result *result)
{
    struct request_list failed = STAILQ_HEAD_INITIALIZER(failed);
    struct redis_result failure = *result;

    failure.reply = NULL;
    if (failure.outcome == REDIS_IN_DOUBT)
        failure.outcome = REDIS_UNSENT;
    STAILQ_CONCAT(&failed, list);
    for (struct redis_request *request; (request = request_list_take(&failed));)
        redis_request_finish(request, failure);
}

bool redis_refused_with(const struct redis_result *result, const char *start)
{
    return result->outcome == REDIS_REFUSED &&
           span_starts_with(span_of(result->problem), span_of(start));
}

/* Before Redis 7, an error inside a script comes wrapped in another. */
bool redis_result_is_demotion(const struct redis_result *result)
{
    return result->outcome == REDIS_REFUSED &&
           (strstr(result->problem, "READONLY ") || strstr(result->problem, "(master -> replica"));
}

int redis_result_check(const struct redis_result *result, struct error *error)
{
    switch (result->outcome) {
    case REDIS_ANSWERED:
        return 0;
    case REDIS_REFUSED:
        if (strstr(result->problem, "OOM "))
            return fail(
                error, EX_UNAVAILABLE,
                "Redis is full (OOM): raise its maxmemory, or free some. `queue-ctl status` "
                "counts the waiting jobs, which workers drain, and the failed ones, which "
                "stay until `queue-ctl forget` or `prune` deletes them");
        return fail(error, EX_UNAVAILABLE, "Redis refused: %s", result->problem);
    default:
        return fail(error, result->outcome == REDIS_IN_DOUBT ? EX_TEMPFAIL : EX_UNAVAILABLE, "%s",
                    result->problem);
    }
}

bool redis_result_is_lasting(const struct redis_result *result)
{
    static const char *const passing[] = {"LOADING",     "BUSY",    "MASTERDOWN",
                                          "CLUSTERDOWN", "MISCONF", "ERR max number"};

    for (size_t i = 0; i < COUNT_OF(passing); i++)
        if (redis_refused_with(result, passing[i]))
            return false;
    return result->outcome == REDIS_REFUSED || result->is_lasting;
}

size_t reply_count(const redisReply *reply)
{
    return reply && reply->type == REDIS_REPLY_ARRAY ? reply->elements : 0;
}

redisReply *reply_at(const redisReply *reply, size_t index)
{
    return index < reply_count(reply) ? reply->element[index] : NULL;
}

int64_t reply_integer(const redisReply *reply)
{
    return reply && reply->type == REDIS_REPLY_INTEGER ? reply->integer : 0;
}

struct span reply_span(const redisReply *reply)
{
    return reply && reply->str ? (struct span){reply->str, reply->len} : NO_SPAN;
}

struct buffer reply_take(redisReply *reply)
{
    if (!reply || !reply->str)
        return (struct buffer){0};
    struct buffer bytes = {reply->str, reply->len, reply->len + 1};
    reply->str = NULL;
    return bytes;
}

struct span reply_info_field(const redisReply *reply, const char *name)
{
    for (struct span rest = reply_span(reply), line, field; span_split(&rest, '\n', &line);)
        if (span_split(&line, ':', &field) && span_equals(field, span_of(name)))
            return span_trim(line);
    return NO_SPAN;
}
