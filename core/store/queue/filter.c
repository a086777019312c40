#include "core/store/queue/filter.h"

#include "base/clock.h"
#include "proto/flow.h"
#include "proto/scan.h"
#include "proto/value.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <strings.h>

bool filter_is_set(const struct job_filter *filter)
{
    return filter->name || filter->text || filter->batch || filter->older_than_ms ||
           filter->newer_than_ms;
}

bool filter_takes_name(const struct job_filter *filter, struct span name)
{
    if (!filter->name)
        return true;

    /* A backslash is part of a PHP class's name, and a name may hold brackets. */
    char *text = span_copy(name);
    bool is_taken = strcmp(filter->name, text) == 0 ||
                    fnmatch(filter->name, text, FNM_NOESCAPE | FNM_CASEFOLD) == 0;
    free(text);
    return is_taken;
}

bool filter_takes_batch(const struct job_filter *filter, const struct payload *payload)
{
    return !filter->batch ||
           span_equals(value_unquoted(flow_parse(payload->flow).members[FLOW_BATCH]),
                       span_of(filter->batch));
}

bool filter_takes_age(const struct job_filter *filter, int64_t age_ms)
{
    if (age_ms < 0)
        return !filter->older_than_ms && !filter->newer_than_ms;
    return age_ms >= filter->older_than_ms &&
           (!filter->newer_than_ms || age_ms < filter->newer_than_ms);
}

/* strcasestr would need a copy of `bytes`, and stop at a NUL. */
static bool has_in_any_case(struct span bytes, const char *text)
{
    const int firsts[] = {tolower((unsigned char)*text), toupper((unsigned char)*text)};
    size_t size = strlen(text);

    if (size == 0 || size > bytes.size)
        return size == 0;

    const char *end = span_end(bytes) - size + 1;
    for (size_t i = 0; i < (firsts[0] == firsts[1] ? 1U : 2U); i++)
        for (const char *at = bytes.data; (at = memchr(at, firsts[i], (size_t)(end - at))); at++)
            if (strncasecmp(at, text, size) == 0)
                return true;
    return false;
}

/* Whether undoing the escapes in `bytes`, which is not empty, could bring `text` to light. */
static bool may_be_escaped(struct span bytes, const char *text)
{
    bool needs_escapes = strpbrk(text, "\"\\/\b\f\n\r\t");
    const char *last = span_end(bytes) - 1;

    for (const char *at = bytes.data; (at = memchr(at, '\\', (size_t)(last - at))); at++)
        if (needs_escapes || at[1] == 'u')
            return true;
    return false;
}

bool filter_takes_text(const struct job_filter *filter, struct span bytes)
{
    if (!filter->text)
        return true;
    if (bytes.size == 0)
        return false;
    if (has_in_any_case(bytes, filter->text))
        return true;
    if (!may_be_escaped(bytes, filter->text) || scan_value(bytes, SCAN_MAX_DEPTH).problem)
        return false;

    struct buffer text = {0};
    value_add_unescaped(&text, bytes);
    bool is_found = has_in_any_case(buffer_span(&text), filter->text);
    buffer_free(&text);
    return is_found;
}

bool cursor_has_time(const struct job_cursor *cursor)
{
    return cursor->deadline_ms == 0 || monotonic_ms() < cursor->deadline_ms;
}
