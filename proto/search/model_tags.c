#include "proto/search/model_tags.h"

#include "base/buffer.h"
#include "proto/json/scan.h"
#include "proto/json/value.h"
#include "proto/search/php_value.h"

/* Laravel's jobs that only carry something of the application's, whose models are what count. */
static const struct {
    const char *class;
    const char *property;
} wrappers[] = {
    {"Illuminate\\Broadcasting\\BroadcastEvent", "event"},
    {"Illuminate\\Events\\CallQueuedListener", "data"},
    {"Illuminate\\Mail\\SendQueuedMailable", "mailable"},
    {"Illuminate\\Notifications\\SendQueuedNotifications", "notification"},
};

enum {
    MAX_CLASS_BYTES = 1024
};

struct search {
    tag_visitor *visit;
    void *owner;
    struct buffer tag;
    bool is_ended;
};

static struct php_value unwrap(const struct php_value *job)
{
    for (size_t i = 0; i < COUNT_OF(wrappers); i++) {
        if (span_equals(job->text, span_of(wrappers[i].class))) {
            struct php_value inner = php_member(job, span_of(wrappers[i].property));
            return inner.type == PHP_ARRAY ? php_member(&inner, SPAN("0")) : inner;
        }
    }
    return *job;
}

static void report(struct search *search, struct span class, const struct php_value *key)
{
    if (search->is_ended || key->type != PHP_SCALAR || class.size > MAX_CLASS_BYTES)
        return;
    buffer_clear(&search->tag);
    buffer_add(&search->tag, class);
    buffer_add_byte(&search->tag, ':');
    buffer_add(&search->tag, key->text);
    search->is_ended = search->visit(search->owner, buffer_span(&search->tag));
}

/* What SerializesModels leaves of a model, or of a collection, whose `id` is then a list. */
static void read_identifier(struct search *search, const struct php_value *identifier)
{
    struct php_value class = php_member(identifier, SPAN("class"));
    struct php_value key = php_member(identifier, SPAN("id"));

    if (class.type != PHP_SCALAR)
        return;
    report(search, class.text, &key);
    for (struct span keys = key.members, index; php_take_member(&keys, &index, &key);)
        report(search, class.text, &key);
}

/* Without that trait a model is serialized whole. */
static void read_model(struct search *search, const struct php_value *model)
{
    struct php_value key_name = php_member(model, SPAN("primaryKey"));

    if (model->type == PHP_OBJECT && key_name.type == PHP_SCALAR) {
        struct php_value attributes = php_member(model, SPAN("attributes"));
        struct php_value key = php_member(&attributes, key_name.text);
        report(search, model->text, &key);
    }
}

static void read_property(struct search *search, const struct php_value *object)
{
    if (span_equals(object->text, SPAN("Illuminate\\Contracts\\Database\\ModelIdentifier"))) {
        read_identifier(search, object);
    } else if (span_equals(object->text, SPAN("Illuminate\\Database\\Eloquent\\Collection"))) {
        struct php_value item = php_member(object, SPAN("items"));
        for (struct span items = item.members, index; php_take_member(&items, &index, &item);)
            read_model(search, &item);
    } else {
        read_model(search, object);
    }
}

static void read_job(struct search *search, struct span serialized)
{
    struct php_value job;
    struct php_value value;

    if (!php_take_value(&serialized, &job))
        return;
    for (struct span rest = unwrap(&job).members, name;
         !search->is_ended && php_take_member(&rest, &name, &value);)
        if (value.type == PHP_OBJECT)
            read_property(search, &value);
}

bool model_tags_visit(struct span data, tag_visitor *visit, void *owner)
{
    if (!span_find(data, SPAN("ModelIdentifier")) && !span_find(data, SPAN("primaryKey")))
        return false;

    struct search search = {.visit = visit, .owner = owner};
    struct span command = scan_member(data, SPAN("command"));
    struct buffer serialized = {0};

    if (value_is_string(command))
        value_add_unescaped(&serialized, value_unquoted(command));
    read_job(&search, buffer_span(&serialized));
    buffer_free(&serialized);
    buffer_free(&search.tag);
    return search.is_ended;
}
