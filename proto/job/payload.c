#include "proto/job/payload.h"

#include "base/text.h"
#include "proto/json/scan.h"
#include "proto/json/value.h"

#include <inttypes.h>

enum {
    MAX_ID_BYTES = 128,
    MAX_TRACEPARENT_BYTES = 256,
    LARAVEL_ID_LENGTH = 32,
    /* What attempts and leases may add to a payload of the largest size. */
    BOOKKEEPING_BYTES = 64 << 10,
};

/* Far enough for any date, and small enough to add and multiply. */
static const double MAX_SECONDS = 1e12;

#define KNOWN(name, member)                                                                        \
    if (span_equals(wanted, SPAN(name)))                                                           \
    return &payload->member

static struct span *member_named(struct payload *payload, struct span wanted)
{
    KNOWN("job", job);
    KNOWN("data", data);
    KNOWN("uuid", uuid);
    KNOWN("id", id);
    KNOWN("displayName", display_name);
    KNOWN("attempts", attempts);
    KNOWN("lease", lease);
    KNOWN("createdAt", created_at);
    KNOWN("maxTries", max_tries);
    KNOWN("maxExceptions", max_exceptions);
    KNOWN("failOnTimeout", fail_on_timeout);
    KNOWN("backoff", backoff);
    KNOWN("delay", delay);
    KNOWN("timeout", timeout);
    KNOWN("retryUntil", retry_until);
    KNOWN("timeoutAt", timeout_at);
    KNOWN("flow", flow);
    KNOWN("delayedFor", delayed_for);
    KNOWN("retryFor", retry_for);
    KNOWN("attemptsFrom", attempts_from);
    KNOWN("startBy", start_by);
    KNOWN("jitter", jitter);
    KNOWN("byWildcard", by_wildcard);
    KNOWN("tags", tags);
    KNOWN("group", group);
    KNOWN("traceparent", traceparent);
    return NULL;
}

/* No known encoder escapes a letter in a name, but JSON allows it. */
static struct span *member_spelt(struct payload *payload, struct span name)
{
    struct span *member = member_named(payload, name);
    if (member || !memchr(name.data, '\\', name.size))
        return member;

    struct buffer plain = {0};
    value_add_unescaped(&plain, name);
    member = member_named(payload, buffer_span(&plain));
    buffer_free(&plain);
    return member == &payload->lease ? NULL : member;
}

/* Later versions of Laravel write `maxTries` or `displayName`, if only as null. */
static bool has_shape_of_laravel_5_3(const struct payload *payload)
{
    return !payload->uuid.data && !payload->display_name.data && !payload->max_tries.data &&
           !payload->attempts_from.data && value_is_string(payload->id) &&
           value_unquoted(payload->id).size == LARAVEL_ID_LENGTH;
}

/* Each lease that counted an attempt added 1, so without those a job that began at 0 is at 0. */
static void find_origin(struct payload *payload, int64_t counted_leases)
{
    if (!has_shape_of_laravel_5_3(payload))
        return;
    payload->origin = payload->attempt_count > counted_leases ? ORIGIN_ONE : ORIGIN_ZERO_UNMARKED;
    payload->attempt_count -= payload->origin == ORIGIN_ONE;
}

const char *payload_parse(struct span text, struct payload *payload)
{
    *payload = (struct payload){.text = text};
    if (text.size > PAYLOAD_MAX_BYTES + BOOKKEEPING_BYTES)
        return "it is larger than the limit of 64 MiB";

    struct scanner scanner = scan_object(text);
    struct json_member member;
    int64_t counted_leases = 0;
    while (scan_next(&scanner, &member)) {
        struct span *known = member_spelt(payload, member.name);
        if (known == &payload->attempts && known->data)
            return "it has two \"attempts\" members";
        if (known)
            *known = member.value;
        if (known == &payload->lease) {
            payload->lease_count++;
            counted_leases += !span_ends_with(member.value, SPAN("?\""));
        }
    }

    if (scanner.problem)
        return scanner.problem;
    if (value_is_set(payload->attempts) &&
        !span_to_count(value_unquoted(payload->attempts), &payload->attempt_count))
        return "its \"attempts\" is not a whole number";
    if (!value_is_string(payload->job) || payload->job.size == 2)
        return "it has no \"job\" name";
    find_origin(payload, counted_leases);
    return NULL;
}

static bool is_plain_id(struct span value)
{
    if (!value_is_set(value) || value_is_container(value))
        return false;
    struct span id = value_unquoted(value);
    unsigned char unfit = 0;
    for (size_t i = 0; i < id.size; i++)
        unfit |= (unsigned char)(id.data[i] - '!') > '~' - '!' || id.data[i] == '\\';
    return !unfit && id.size > 0 && id.size <= MAX_ID_BYTES;
}

struct span payload_id(const struct payload *payload)
{
    if (is_plain_id(payload->uuid))
        return value_unquoted(payload->uuid);
    return is_plain_id(payload->id) ? value_unquoted(payload->id) : NO_SPAN;
}

void payload_add_made_id(struct buffer *out, const struct payload *payload, bool is_readable)
{
    uint64_t hash = SPAN_HASH_START;
    if (is_readable) {
        const struct span parts[] = {payload->uuid, payload->id, payload->job, payload->data};
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            hash = span_hash(hash, parts[i]);
    } else {
        hash = span_hash(hash, payload->text);
    }
    buffer_printf(out, "%016" PRIx64, hash);
}

bool payload_may_have_made(struct span id)
{
    size_t digits = 0;

    while (digits < id.size && hex_digit_value(id.data[digits]) >= 0)
        digits++;
    return id.size == 2 * sizeof(uint64_t) && digits == id.size;
}

struct span payload_name(const struct payload *payload)
{
    bool is_object_job =
        span_equals(payload->job, SPAN("\"Illuminate\\\\Queue\\\\CallQueuedHandler@call\""));
    struct span name = is_object_job && value_is_string(payload->display_name)
                           ? payload->display_name
                           : payload->job;
    return value_is_string(name) ? value_unquoted(name) : SPAN("");
}

static bool has_only(struct span text, const char *bytes)
{
    for (size_t i = 0; i < text.size; i++)
        if (!text.data[i] || !strchr(bytes, text.data[i]))
            return false;
    return true;
}

bool traceparent_is_valid(struct span text)
{
    static const size_t digit_counts[] = {2, 32, 16, 2}; /* version, trace, parent, flags */
    struct span fields[COUNT_OF(digit_counts)];

    if (text.size > MAX_TRACEPARENT_BYTES || !has_only(text, "0123456789abcdef-"))
        return false;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (!span_split(&text, '-', &fields[i]) || fields[i].size != digit_counts[i])
            return false;
    /* Only a later version than 00 may have more fields. */
    return !has_only(fields[0], "f") && !has_only(fields[1], "0") && !has_only(fields[2], "0") &&
           !(text.data && has_only(fields[0], "0"));
}

struct span payload_traceparent(const struct payload *payload)
{
    struct span text = value_unquoted(payload->traceparent);
    return traceparent_is_valid(text) ? text : NO_SPAN;
}

bool payload_seconds(struct span value, int64_t *ms)
{
    int64_t whole;
    double seconds;

    if (!value_is_set(value))
        return false;
    value = span_trim(value_unquoted(value));
    if (span_to_count(value, &whole))
        seconds = (double)whole;
    else if (!span_to_real(value, &seconds))
        return false;
    *ms =
        seconds <= 0 ? 0 : (int64_t)((seconds < MAX_SECONDS ? seconds : MAX_SECONDS) * 1000 + 0.5);
    return true;
}

bool payload_first_due_ms(const struct payload *payload, int64_t *ms)
{
    int64_t delay_ms = 0;

    if (!payload_seconds(payload->created_at, ms) ||
        span_equals(payload->delayed_for, SPAN("null")))
        return false;
    if (!payload_seconds(payload->delayed_for, &delay_ms))
        payload_seconds(payload->delay, &delay_ms);
    *ms += delay_ms;
    return true;
}

int64_t payload_retry_until_ms(const struct payload *payload)
{
    int64_t ms = 0;
    if (!payload_seconds(payload->retry_until, &ms))
        payload_seconds(payload->timeout_at, &ms);
    return ms;
}

/* A copy in progress of `rest`, with edits made in the order of their places. */
struct rewrite {
    struct buffer *out;
    struct span rest;
};

static void replace(struct rewrite *rewrite, struct span old)
{
    buffer_add(rewrite->out, span_between(rewrite->rest.data, old.data));
    rewrite->rest = span_between(span_end(old), span_end(rewrite->rest));
}

static void add_bookkeeping(struct buffer *out, int64_t attempts, struct span lease)
{
    buffer_add_integer(out, attempts);
    if (lease.data) {
        buffer_add(out, SPAN(",\"lease\":\""));
        buffer_add(out, lease);
        buffer_add_byte(out, '"');
    }
}

/* The usual layout, with no lease or one straight after `attempts`, needs no second scan. */
static bool add_in_one_edit(struct rewrite *rewrite, const struct payload *payload,
                            int64_t attempts, struct span lease)
{
    struct span old = payload->attempts;
    if (!old.data || payload->lease_count > 1)
        return false;
    if (payload->lease_count == 1) {
        if (payload->lease.data - span_end(old) != (ptrdiff_t)SPAN(",\"lease\":").size)
            return false;
        old = span_between(old.data, span_end(payload->lease));
    }
    replace(rewrite, old);
    add_bookkeeping(rewrite->out, attempts, lease);
    return true;
}

/* Edits a member, if it must change for the job to start afresh at `now_ms`. */
static void reset_member(struct rewrite *rewrite, const struct payload *payload, struct span value,
                         int64_t now_ms)
{
    struct span delay_place =
        payload->delayed_for.data ? payload->delayed_for : payload->created_at;
    int64_t until_ms = payload_retry_until_ms(payload);
    int64_t created_ms;

    if ((value.data == payload->retry_until.data || value.data == payload->timeout_at.data) &&
        until_ms > 0 && until_ms <= now_ms) {
        replace(rewrite, value);
        buffer_add(rewrite->out, SPAN("null"));
    } else if (value.data == payload->start_by.data) {
        replace(rewrite, value);
        buffer_add_byte(rewrite->out, '0');
    } else if (value.data == delay_place.data &&
               payload_seconds(payload->created_at, &created_ms)) {
        replace(rewrite, value);
        if (!payload->delayed_for.data)
            buffer_printf(rewrite->out, "%.*s,\"delayedFor\":", SPAN_ARGS(value));
        buffer_add_thousandths(rewrite->out, now_ms > created_ms ? now_ms - created_ms : 0);
    }
}

/* `reset_ms` is when the job starts afresh, or 0 if it does not. */
static void add_member_by_member(struct rewrite *rewrite, const struct payload *payload,
                                 int64_t attempts, struct span lease, int64_t reset_ms)
{
    struct scanner scanner = scan_object(payload->text);
    struct json_member member;
    const char *previous_end = NULL; /* of the last member, once one has been kept */
    const char *dropped_from = NULL; /* where the leases before any kept member start */

    while (scan_next(&scanner, &member)) {
        const char *quote = member.name.data - 1;
        if (span_equals(member.name, SPAN("lease"))) {
            if (previous_end) {
                replace(rewrite, span_between(previous_end, span_end(member.value)));
                previous_end = span_end(member.value);
            } else if (!dropped_from) {
                dropped_from = quote;
            }
            continue;
        }
        if (!previous_end && dropped_from)
            replace(rewrite, span_between(dropped_from, quote));
        previous_end = span_end(member.value);

        if (member.value.data == payload->attempts.data) {
            replace(rewrite, member.value);
            add_bookkeeping(rewrite->out, attempts, lease);
        } else if (reset_ms > 0) {
            reset_member(rewrite, payload, member.value, reset_ms);
        }
    }
    if (!payload->attempts.data) {
        replace(rewrite, span_between(previous_end, previous_end));
        buffer_add(rewrite->out, SPAN(",\"attempts\":"));
        add_bookkeeping(rewrite->out, attempts, lease);
    }
}

void payload_add(struct buffer *out, const struct payload *payload, int64_t attempts,
                 struct span lease)
{
    struct rewrite rewrite = {out, payload->text};

    if (payload->origin == ORIGIN_ZERO_UNMARKED && attempts > 0) {
        const char *inside = span_trim(payload->text).data + 1;
        replace(&rewrite, span_between(inside, inside));
        buffer_add(out, SPAN("\"attemptsFrom\":0,"));
    }
    attempts += payload->origin == ORIGIN_ONE;
    if (!add_in_one_edit(&rewrite, payload, attempts, lease))
        add_member_by_member(&rewrite, payload, attempts, lease, 0);
    buffer_add(out, rewrite.rest);
}

void payload_lift_expiry(struct buffer *out, size_t start)
{
    struct span value = scan_member(span_after(buffer_span(out), start), SPAN("startBy"));
    if (!value.data)
        return;

    size_t at = (size_t)(value.data - out->data);
    out->data[at] = '0';
    out->size -= value.size - 1;
    memmove(out->data + at + 1, span_end(value), out->size - at - 1);
}

void payload_add_reset(struct buffer *out, const struct payload *payload, int64_t now_ms)
{
    struct rewrite rewrite = {out, payload->text};

    add_member_by_member(&rewrite, payload, payload->origin == ORIGIN_ONE, NO_SPAN, now_ms);
    buffer_add(out, rewrite.rest);
}
