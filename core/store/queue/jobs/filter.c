#include "core/store/queue/jobs/filter.h"

#include "base/case_fold.h"
#include "proto/job/flow.h"
#include "proto/json/scan.h"
#include "proto/json/value.h"
#include "proto/search/searchable.h"
#include "proto/search/tags.h"

#include <fnmatch.h>

enum {
    MIN_PART_OF_ID = 6
};

bool filter_needs_payload(const struct job_filter *filter)
{
    return filter->text || filter->tag || filter->batch || filter->group;
}

bool filter_is_set(const struct job_filter *filter)
{
    return filter->name || filter_needs_payload(filter) || filter->older_than_ms ||
           filter->newer_than_ms;
}

bool filter_takes_name(const struct job_filter *filter, struct span name)
{
    if (!filter->name)
        return true;

    struct buffer pattern = {0}, text = {0};
    case_fold_add(&pattern, span_of(filter->name));
    case_fold_add(&text, name);

    /* A backslash is part of a PHP class's name, and a name may hold brackets. */
    bool is_taken = span_equals(buffer_span(&pattern), buffer_span(&text)) ||
                    fnmatch(buffer_text(&pattern), buffer_text(&text), FNM_NOESCAPE) == 0;
    buffer_free(&pattern);
    buffer_free(&text);
    return is_taken;
}

static bool takes_batch(const struct job_filter *filter, const struct payload *payload)
{
    return !filter->batch ||
           span_equals(value_unquoted(flow_parse(payload->flow).members[FLOW_BATCH]),
                       span_of(filter->batch));
}

bool filter_takes_members(const struct job_filter *filter, const struct payload *payload)
{
    return takes_batch(filter, payload) &&
           (!filter->tag || tags_include(payload, span_of(filter->tag)));
}

bool filter_takes_tags(const struct job_filter *filter, struct span tags)
{
    return !filter->tag || tags_include(&(struct payload){.tags = tags}, span_of(filter->tag));
}

bool filter_takes_age(const struct job_filter *filter, int64_t age_ms)
{
    if (age_ms < 0)
        return !filter->older_than_ms && !filter->newer_than_ms;
    return age_ms >= filter->older_than_ms &&
           (!filter->newer_than_ms || age_ms < filter->newer_than_ms);
}

bool filter_takes_text(const struct job_filter *filter, struct span text)
{
    return !filter->text || case_fold_contains(text, span_of(filter->text));
}

bool filter_takes_id(const struct job_filter *filter, struct span id)
{
    size_t size = span_of(filter->text).size;

    return !filter->text ||
           ((size >= MIN_PART_OF_ID || size == id.size) && filter_takes_text(filter, id));
}

/* Frees `values`. */
static bool takes_collected(const struct job_filter *filter, struct buffer *values)
{
    bool is_taken = filter_takes_text(filter, buffer_span(values));

    buffer_free(values);
    return is_taken;
}

bool filter_takes_values(const struct job_filter *filter, struct span json)
{
    struct buffer values = {0};

    if (filter->text)
        searchable_add_values(&values, json);
    return takes_collected(filter, &values);
}

bool filter_takes_payload_text(const struct job_filter *filter, const struct payload *payload)
{
    struct buffer values = {0};

    if (!filter->text)
        return true;
    searchable_add_payload(&values, payload);

    /* Whoever types a quote means a piece of JSON, such as "user":17. */
    if (strchr(filter->text, '"'))
        buffer_add(&values, payload->text);
    return takes_collected(filter, &values);
}
