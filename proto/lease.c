#include "proto/lease.h"

#include "proto/scan.h"
#include "proto/value.h"

#include <inttypes.h>

#define OPENING SPAN("\"lease\":\"")

char *lease_holder_name(struct span identity, int64_t lease_ms)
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
    lease->holder = span_between(text.data, span_end(nonce));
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

/* Anywhere but where a script puts it, a lease was overtaken by another or is the job's own text.
 */
static bool is_in_place(struct span reserved, const struct lease *lease)
{
    struct span before = span_between(reserved.data, lease->text.data);

    if (!span_ends_with(before, OPENING))
        return false;
    before.size -= OPENING.size;
    return lease->is_counted ? count_at_end(before).size > 0 : span_equals(before, SPAN("{"));
}

bool lease_find(struct span reserved, struct span holder, struct lease *lease)
{
    bool is_found = false;
    const char *at;

    reserved = span_trim(reserved);
    /* A job that expired and came back to the same holder has two: the later serial is current. */
    for (struct span rest = reserved; (at = span_find(rest, holder));) {
        rest = span_between(at + holder.size, span_end(reserved));
        const char *quote = span_find(rest, SPAN("\""));
        struct lease candidate;
        if (quote && lease_parse(span_between(at, quote), &candidate) &&
            span_equals(candidate.holder, holder) && is_in_place(reserved, &candidate) &&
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

size_t lease_list_others(const struct payload *payload, struct span own, struct lease *leases,
                         size_t most)
{
    if (payload->lease_count <= (own.data ? 1U : 0U))
        return 0;

    size_t count = 0;
    struct json_member member;
    struct scanner scanner = scan_object(payload->text);
    while (count < most && scan_next(&scanner, &member)) {
        struct span text = value_unquoted(member.value);
        if (span_equals(member.name, SPAN("lease")) && !span_equals(text, own) &&
            lease_parse(text, &leases[count]) && leases[count].is_counted)
            count++;
    }
    return count;
}
