#include "proto/job/lease.h"

#include "proto/json/scan.h"
#include "proto/json/value.h"

#include <inttypes.h>

#define OPENING SPAN("\"lease\":\"")
#define LOST_MARK SPAN("!")

enum {
    MAX_LOST_MARKS = 9
};

char *lease_owner_name(struct span identity, int64_t lease_ms)
{
    return text_format("%.*s+%" PRId64, SPAN_ARGS(identity), lease_ms);
}

bool lease_parse(struct span text, struct lease *lease)
{
    struct span rest = text;
    struct span nonce;

    lease->text = text;
    lease->is_counted = !span_ends_with(text, SPAN("?"));
    rest.size -= !lease->is_counted;
    if (!span_split(&rest, '/', &lease->worker) || !span_split(&rest, ':', &nonce))
        return false;
    lease->owner = span_between(text.data, span_end(nonce));
    lease->worker.size -= span_ends_with(lease->worker, SPAN("\\"));
    return span_to_count(rest, &lease->serial);
}

/* The digits of `before` if it ends in "COUNT,", and otherwise none. */
static struct span count_at_end(struct span before)
{
    if (!span_ends_with(before, SPAN(",")))
        return NO_SPAN;

    const char *comma = span_end(before) - 1;
    const char *digits = comma;
    while (digits > before.data && digits[-1] >= '0' && digits[-1] <= '9')
        digits--;
    return span_between(digits, comma);
}

/* A lease that is not where a script puts one is an older lease, or part of the job's data. */
static bool is_in_place(struct span reserved, const struct lease *lease)
{
    struct span before = span_between(reserved.data, lease->text.data);

    if (!span_ends_with(before, OPENING))
        return false;
    before.size -= OPENING.size;
    return lease->is_counted ? count_at_end(before).size > 0 : span_equals(before, SPAN("{"));
}

bool lease_find(struct span reserved, struct span owner, struct lease *lease)
{
    bool is_found = false;
    const char *at;

    reserved = span_trim(reserved);
    /* A job that expired and came back to the same owner has two: the later serial is current. */
    for (struct span rest = reserved; (at = span_find(rest, owner));) {
        rest = span_between(at + owner.size, span_end(reserved));
        const char *quote = span_find(rest, SPAN("\""));
        struct lease candidate;
        if (quote && lease_parse(span_between(at, quote), &candidate) &&
            span_equals(candidate.owner, owner) && is_in_place(reserved, &candidate) &&
            (!is_found || candidate.serial > lease->serial)) {
            *lease = candidate;
            is_found = true;
        }
    }
    return is_found;
}

void lease_add_original(struct buffer *out, struct span reserved, const struct lease *lease)
{
    struct span before = span_between(reserved.data, lease->text.data - OPENING.size);
    struct span after = span_between(span_end(lease->text) + 1, span_end(reserved));

    if (lease->is_counted) {
        /* ...COUNT,"lease":"..."... */
        struct span digits = count_at_end(before);
        int64_t count = 1;
        span_to_count(digits, &count);
        buffer_add(out, span_between(before.data, digits.data));
        buffer_add_integer(out, count - 1);
        buffer_add(out, after);
        return;
    }
    /* {"lease":"...",... inside an object, and {"lease":"..."}... before anything else. */
    if (span_starts_with(after, SPAN(",")))
        buffer_add(out, before);
    buffer_add(out, span_after(after, after.size > 0));
}

/* Goes on to the next `lease` member that can be read. A mark of a lost one is read as that one. */
static bool next_lease(struct scanner *scanner, struct lease *lease, bool *is_mark)
{
    for (struct json_member member; scan_next(scanner, &member);) {
        if (!span_equals(member.name, SPAN("lease")))
            continue;
        struct span text = value_unquoted(member.value);
        *is_mark = span_starts_with(text, LOST_MARK) && span_ends_with(text, SPAN("?"));
        if (lease_parse(*is_mark ? span_between(text.data + 1, span_end(text) - 1) : text, lease))
            return true;
    }
    return false;
}

/* Lists either the marks, or the counted leases. */
static size_t list_lost(const struct payload *payload, struct span own, bool wants_marks,
                        struct lease *leases, size_t max_count)
{
    if (payload->lease_count <= (own.size > 0 ? 1U : 0U))
        return 0;

    size_t count = 0;
    struct lease lease;
    bool is_mark;
    struct scanner scanner = scan_object(payload->text);
    while (count < max_count && next_lease(&scanner, &lease, &is_mark))
        if (is_mark == wants_marks && lease.is_counted && !span_equals(lease.text, own))
            leases[count++] = lease;
    return count;
}

size_t lease_list_others(const struct payload *payload, struct span own, struct lease *leases,
                         size_t max_count)
{
    return list_lost(payload, own, false, leases, max_count);
}

void lease_mark_lost(struct buffer *out, size_t start, const struct payload *payload,
                     struct span own)
{
    struct lease lost[MAX_LOST_MARKS];
    size_t count = list_lost(payload, own, false, lost, COUNT_OF(lost));

    count += list_lost(payload, own, true, lost + count, COUNT_OF(lost) - count);
    if (count == 0)
        return;

    struct span copy = span_after(buffer_span(out), start);
    struct span members = span_between(span_find(copy, SPAN("{")) + 1, span_end(copy));
    struct buffer marked = {0};
    for (size_t i = 0; i < count; i++)
        buffer_printf(&marked, "\"lease\":\"!%.*s?\",", SPAN_ARGS(lost[i].text));
    buffer_add(&marked, members);
    out->size -= members.size;
    buffer_add(out, buffer_span(&marked));
    buffer_free(&marked);
}

bool lease_was_on(const struct payload *payload, const struct lease *lease)
{
    struct span nonce = span_after(lease->owner, lease->worker.size);
    struct scanner scanner = scan_object(payload->text);
    struct lease other;

    for (bool is_mark; next_lease(&scanner, &other, &is_mark);)
        if (other.serial == lease->serial && span_equals(other.worker, lease->worker) &&
            span_ends_with(other.owner, nonce))
            return true;
    return false;
}
