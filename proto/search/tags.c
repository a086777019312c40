#include "proto/search/tags.h"

#include "proto/json/scan.h"
#include "proto/json/value.h"
#include "proto/search/model_tags.h"

/* PHP writes a list with gaps in its keys as an object, and a tag may be a number. */
static bool visit_listed(struct span tags, tag_visitor *visit, void *owner)
{
    if (!value_is_container(tags))
        return false;

    struct scanner scanner = *tags.data == '[' ? scan_array(tags) : scan_object(tags);
    struct json_member item;
    struct buffer text = {0};
    bool is_ended = false;
    while (!is_ended && scan_next(&scanner, &item)) {
        if (!value_is_set(item.value) || value_is_container(item.value))
            continue;
        buffer_clear(&text);
        value_add_unescaped(&text, value_unquoted(item.value));
        is_ended = text.size > 0 && visit(owner, buffer_span(&text));
    }
    buffer_free(&text);
    return is_ended;
}

/* Horizon has listed a job's models itself, unless the job chose other tags. */
static bool may_have_unlisted_models(const struct payload *payload)
{
    return span_ends_with(payload->job, SPAN("CallQueuedHandler@call\"")) &&
           !(payload->tags.data && scan_member(payload->text, SPAN("pushedAt")).data);
}

bool tags_visit(const struct payload *payload, tag_visitor *visit, void *owner)
{
    return visit_listed(payload->tags, visit, owner) ||
           (may_have_unlisted_models(payload) && model_tags_visit(payload->data, visit, owner));
}

static bool is_wanted(void *wanted, struct span tag)
{
    return span_equals(tag, *(struct span *)wanted);
}

bool tags_include(const struct payload *payload, struct span tag)
{
    return tags_visit(payload, is_wanted, &tag);
}

struct tag_array {
    struct buffer *out;
    uint64_t hashes[MAX_SHOWN_TAGS];
    size_t count;
};

static bool add_if_new(void *owner, struct span tag)
{
    struct tag_array *array = owner;
    uint64_t hash = span_hash(SPAN_HASH_START, tag);

    for (size_t i = 0; i < array->count; i++)
        if (array->hashes[i] == hash)
            return false;
    if (array->count > 0)
        buffer_add_byte(array->out, ',');
    value_add_string(array->out, tag);
    array->hashes[array->count++] = hash;
    return array->count == MAX_SHOWN_TAGS;
}

bool tags_may_exist(const struct payload *payload)
{
    return payload->tags.data || may_have_unlisted_models(payload);
}

size_t tags_add_json(struct buffer *out, const struct payload *payload)
{
    struct tag_array array = {.out = out};

    buffer_add_byte(out, '[');
    tags_visit(payload, add_if_new, &array);
    buffer_add_byte(out, ']');
    return array.count;
}
