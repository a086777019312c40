#include "proto/job/envelope.h"

#include "proto/json/value.h"

/* `name` is a JSON string. lua/lib/payload.lua relies on the order of the members. */
static struct buffer *begin(struct envelope *envelope, struct span name, const struct flow *flow)
{
    struct buffer *out = &envelope->members;

    *envelope = (struct envelope){.starts_chain = flow_has_steps(flow)};
    buffer_add_byte(out, '"');
    flow_add(out, flow);
    buffer_add(out, SPAN(",\"displayName\":"));
    buffer_add(out, name);
    buffer_add(out, SPAN(",\"job\":"));
    buffer_add(out, name);
    return out;
}

static void add_seconds(struct buffer *out, struct span name, int64_t ms)
{
    buffer_add(out, name);
    buffer_add_thousandths(out, ms);
}

/* A job that another will follow carries the duration, for that one to count from its own push. */
static void set_timing(struct envelope *envelope, struct job_timing timing, const struct flow *flow)
{
    envelope->timing = timing;
    if (timing.retry_for_ms > 0 && flow->members[FLOW_THEN].data)
        add_seconds(&envelope->members, SPAN(",\"retryFor\":"), timing.retry_for_ms);
}

/* A range is spelt out, so that a worker that knows no `jitter` still doubles the waits. */
static void add_backoff(struct buffer *out, const struct backoff *backoff)
{
    size_t count = backoff_count(backoff);

    for (size_t i = 0; i < count; i++)
        add_seconds(out, i == 0 ? SPAN(",\"backoff\":\"") : SPAN(","), backoff_at(backoff, i));
    if (count > 0)
        buffer_add_byte(out, '"');
    if (backoff_is_range(backoff))
        buffer_add(out, SPAN(",\"jitter\":true"));
}

static void add_text(struct buffer *out, struct span prefix, struct span text)
{
    if (text.data) {
        buffer_add(out, prefix);
        value_add_string(out, text);
    }
}

static void add_labels(struct buffer *out, const struct job_settings *settings)
{
    for (size_t i = 0; i < settings->tag_count; i++)
        add_text(out, i == 0 ? SPAN(",\"tags\":[") : SPAN(","), settings->tags[i]);
    if (settings->tag_count > 0)
        buffer_add_byte(out, ']');
    add_text(out, SPAN(",\"group\":"), settings->group);
    add_text(out, SPAN(",\"traceparent\":"), settings->traceparent);
}

void envelope_init(struct envelope *envelope, struct span name, const struct job_settings *settings)
{
    struct buffer quoted = {0};

    value_add_string(&quoted, name);
    struct buffer *out = begin(envelope, buffer_span(&quoted), &settings->flow);
    buffer_free(&quoted);

    if (settings->tries >= 0) {
        buffer_add(out, SPAN(",\"maxTries\":"));
        buffer_add_integer(out, settings->tries);
    }
    if (settings->timeout_ms >= 0)
        add_seconds(out, SPAN(",\"timeout\":"), settings->timeout_ms);
    if (settings->retry_until_ms >= 0)
        add_seconds(out, SPAN(",\"retryUntil\":"), settings->retry_until_ms);
    if (settings->delay_ms > 0)
        add_seconds(out, SPAN(",\"delayedFor\":"), settings->delay_ms);
    set_timing(envelope, settings->timing, &settings->flow);
    add_backoff(out, &settings->backoff);
    add_labels(out, settings);
    if (settings->is_by_wildcard)
        buffer_add(out, SPAN(",\"byWildcard\":true"));
    buffer_add(out, SPAN(",\"data\":"));
}

static void add_if_set(struct buffer *out, const char *name, struct span value)
{
    if (value_is_set(value))
        buffer_printf(out, ",\"%s\":%.*s", name, SPAN_ARGS(value));
}

void envelope_init_next(struct envelope *envelope, const struct flow_step *step,
                        const struct payload *previous)
{
    struct buffer *out = begin(envelope, step->name, &step->flow);
    struct job_timing timing = {0};

    add_if_set(out, "maxTries", previous->max_tries);
    add_if_set(out, "timeout", previous->timeout);
    /* A catch must run even if the job failed because of that deadline. */
    if (step->is_link && payload_seconds(previous->retry_for, &timing.retry_for_ms))
        set_timing(envelope, timing, &step->flow);
    else if (step->is_link)
        add_if_set(out, "retryUntil", previous->retry_until);
    add_if_set(out, "backoff", previous->backoff);
    add_if_set(out, "jitter", previous->jitter);
    add_if_set(out, "tags", previous->tags);
    add_if_set(out, "group", previous->group);
    add_if_set(out, "traceparent", previous->traceparent);
    add_if_set(out, "byWildcard", previous->by_wildcard);
    buffer_add(out, SPAN(",\"data\":"));
}

void envelope_free(struct envelope *envelope)
{
    buffer_free(&envelope->members);
}

void envelope_add_head(struct buffer *out, const struct envelope *envelope,
                       const char uuid[UUID_LENGTH])
{
    buffer_add(out, SPAN("{\"uuid\":\""));
    buffer_add(out, (struct span){uuid, UUID_LENGTH});
    buffer_add(out, buffer_span(&envelope->members));
}

void envelope_add_tail(struct buffer *out, const struct job_timing *timing,
                       const char uuid[UUID_LENGTH], int64_t now_ms)
{
    add_seconds(out, SPAN(",\"createdAt\":"), now_ms);
    if (timing->retry_for_ms > 0)
        add_seconds(out, SPAN(",\"retryUntil\":"), now_ms + timing->retry_for_ms);
    if (timing->expires_ms > 0)
        add_seconds(out, SPAN(",\"startBy\":"), now_ms + timing->expires_ms);
    if (timing->due_ms > now_ms)
        add_seconds(out, SPAN(",\"delayedFor\":"), timing->due_ms - now_ms);
    buffer_add(out, SPAN(",\"id\":\""));
    buffer_add(out, (struct span){uuid, UUID_LENGTH});
    /* Last, where lua/lib/lease/lease.lua looks first. */
    buffer_add(out, SPAN("\",\"attempts\":0}"));
}

void envelope_add_payload(struct buffer *out, const struct envelope *envelope,
                          const char uuid[UUID_LENGTH], struct span data, int64_t now_ms)
{
    envelope_add_head(out, envelope, uuid);
    buffer_add(out, data);
    envelope_add_tail(out, &envelope->timing, uuid, now_ms);
}

void uuid_derive(char uuid[UUID_LENGTH], struct span parent, struct span salt)
{
    unsigned char bytes[UUID_RANDOM_BYTES];
    uint64_t hash = SPAN_HASH_START;

    for (size_t i = 0; i < sizeof bytes; i++) {
        if (i % sizeof hash == 0)
            hash = span_hash(span_hash(hash, salt), parent);
        bytes[i] = (unsigned char)(hash >> 8 * (i % sizeof hash));
    }
    uuid_format(uuid, bytes);
}
