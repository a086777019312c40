#include "proto/keys.h"

#include "base/text.h"

enum {
    MAX_QUEUE_NAME_BYTES = 256
};

static bool take_prefix(struct span *text, struct span prefix)
{
    if (!span_starts_with(*text, prefix))
        return false;
    *text = span_after(*text, prefix.size);
    return true;
}

static bool take_suffix(struct span *text, struct span suffix)
{
    if (!span_ends_with(*text, suffix))
        return false;
    text->size -= suffix.size;
    return true;
}

static bool take_laravel_suffix(struct span *name)
{
    return take_suffix(name, SPAN(":delayed")) || take_suffix(name, SPAN(":reserved")) ||
           take_suffix(name, SPAN(":notify"));
}

const char *queue_name_problem(struct span name)
{
    if (name.size == 0)
        return "a queue's name cannot be empty";
    if (name.size > MAX_QUEUE_NAME_BYTES)
        return "a queue's name can be 256 bytes long at most";
    if (!utf8_is_valid(name) || memchr(name.data, '\0', name.size))
        return "a queue's name must be UTF-8 text";
    if (take_laravel_suffix(&name))
        return "a queue's name cannot end in :delayed, :reserved or :notify";
    return NULL;
}

const char *queue_names_warning(const char *names)
{
    return names && strchr(names, '*')
               ? "--queue has no wildcards: its * is taken as part of a queue's name"
               : NULL;
}

struct span hash_tag_of(struct span key)
{
    const char *open = key.size > 0 ? memchr(key.data, '{', key.size) : NULL;
    const char *close = open ? memchr(open, '}', (size_t)(span_end(key) - open)) : NULL;

    return close && close > open + 1 ? span_between(open + 1, close) : NO_SPAN;
}

static bool has_hash_tag(const char *name)
{
    return hash_tag_of(span_of(name)).data;
}

struct span queue_canonical_name(const struct key_space *space, struct span name)
{
    struct span inside = name;
    if (space->tags_queues && take_prefix(&inside, SPAN("{")) && take_suffix(&inside, SPAN("}")) &&
        inside.size > 0 && !span_find(inside, SPAN("{")) && !span_find(inside, SPAN("}")))
        return inside;
    return name;
}

bool queue_is_same(const struct key_space *space, const char *a, const char *b)
{
    return span_equals(queue_canonical_name(space, span_of(a)),
                       queue_canonical_name(space, span_of(b)));
}

bool queue_is_listed(const struct key_space *space, struct span list, struct span name)
{
    name = queue_canonical_name(space, name);
    for (struct span item; span_split(&list, ',', &item);)
        if (span_equals(queue_canonical_name(space, span_trim(item)), name))
            return true;
    return false;
}

bool queue_has_two_spellings(const struct key_space *space, const char *queue)
{
    return space->tags_queues && has_hash_tag(space->prefix) &&
           !hash_tag_of(queue_canonical_name(space, span_of(queue))).data;
}

char *key_of_queue(const struct key_space *space, const char *queue, const char *suffix)
{
    if (space->tags_queues && !has_hash_tag(queue) &&
        (space->prefers_braces || !has_hash_tag(space->prefix)))
        return key_of_spelling(space, queue, true, suffix);
    return text_format("%squeues:%s%s", space->prefix, queue, suffix);
}

char *key_of_spelling(const struct key_space *space, const char *queue, bool has_braces,
                      const char *suffix)
{
    struct span name = queue_canonical_name(space, span_of(queue));

    return text_format(has_braces ? "%squeues:{%.*s}%s" : "%squeues:%.*s%s", space->prefix,
                       SPAN_ARGS(name), suffix);
}

char *key_of_leases(const struct key_space *space, const char *queue)
{
    return queue_has_two_spellings(space, queue) ? key_of_spelling(space, queue, true, ":reserved")
                                                 : key_of_queue(space, queue, ":reserved");
}

char *key_beside_queue(const struct key_space *space, const char *queue, const char *what)
{
    struct span name = queue_canonical_name(space, span_of(queue));

    /* A name that brings its own tag stays whole, and apart from the name inside the tag. */
    if (name.data == queue && has_hash_tag(queue))
        return text_format("%s" OWN_KEY_STEM "queue:%s:%s", space->prefix, queue, what);
    return text_format("%s" OWN_KEY_STEM "{%.*s}:%s", space->prefix, SPAN_ARGS(name), what);
}

char *key_pattern(const char *prefix, const char *rest)
{
    struct buffer pattern = {0};

    for (const char *at = prefix; *at; at++) {
        if (strchr("*?[]\\", *at))
            buffer_add_byte(&pattern, '\\');
        buffer_add_byte(&pattern, *at);
    }
    buffer_printf(&pattern, "%s", rest);
    return pattern.data;
}

/* A result may be all that is left of its queue: a full Redis, for one, keeps no statistics. */
static bool take_results_suffix(struct span *key)
{
    const char *suffix = span_find(*key, SPAN(":results:"));

    if (suffix)
        *key = span_between(key->data, suffix);
    return suffix;
}

struct span key_find_queue(const struct key_space *space, struct span key)
{
    if (!take_prefix(&key, span_of(space->prefix)))
        return NO_SPAN;

    bool is_found = false;
    if (take_prefix(&key, SPAN("queues:"))) {
        take_laravel_suffix(&key);
        key = queue_canonical_name(space, key);
        is_found = true;
    } else if (take_suffix(&key, SPAN(":failed")) || take_suffix(&key, SPAN(":control")) ||
               take_suffix(&key, SPAN(":stats")) || take_suffix(&key, SPAN(":flows")) ||
               take_suffix(&key, SPAN(":done")) || take_suffix(&key, SPAN(":retention")) ||
               take_results_suffix(&key)) {
        is_found = take_prefix(&key, SPAN(OWN_KEY_STEM "queue:")) ||
                   (take_prefix(&key, SPAN(OWN_KEY_STEM "{")) && take_suffix(&key, SPAN("}")));
    }
    return is_found && !queue_name_problem(key) ? key : NO_SPAN;
}

char **queue_names_split(const char *list, size_t *count)
{
    char **names = allocate(strlen(list) / 2 + 2, sizeof *names);
    struct span name;

    *count = 0;
    for (struct span rest = span_of(list); span_split(&rest, ',', &name);) {
        bool is_repeated = false;
        for (size_t i = 0; i < *count; i++)
            is_repeated |= span_equals(span_of(names[i]), span_trim(name));
        if (!is_repeated)
            names[(*count)++] = span_copy(span_trim(name));
    }
    return names;
}
