#include "proto/search/php_value.h"

static bool skip(struct span *rest, struct span expected)
{
    if (!span_starts_with(*rest, expected))
        return false;
    *rest = span_after(*rest, expected.size);
    return true;
}

static bool take_until(struct span *rest, char end, struct span *text)
{
    return span_split(rest, end, text) && rest->data;
}

/* Takes SIZE:"BYTES", or the same between other marks. */
static bool take_sized(struct span *rest, struct span opener, struct span closer, struct span *text)
{
    int64_t size;

    if (!take_until(rest, ':', text) || !span_to_count(*text, &size) || !skip(rest, opener))
        return false;
    *text = span_head(*rest, (size_t)size);
    *rest = span_after(*rest, text->size);
    return skip(rest, closer);
}

/* Takes a whole value, or a container up to where its members start. */
static bool take_token(struct span *rest, struct php_value *value)
{
    struct span unused;

    *value = (struct php_value){.type = PHP_OTHER};
    if (rest->size < 2 || rest->data[1] != ':')
        return skip(rest, SPAN("N;"));

    char letter = rest->data[0];
    *rest = span_after(*rest, 2);
    if (letter == 'i' || letter == 's')
        value->type = PHP_SCALAR;
    switch (letter) {
    case 'i':
    case 'b':
    case 'd':
    case 'r':
    case 'R':
        return take_until(rest, ';', &value->text);
    case 's':
    case 'E':
        return take_sized(rest, SPAN("\""), SPAN("\";"), &value->text);
    case 'C':
        return take_sized(rest, SPAN("\""), SPAN("\":"), &value->text) &&
               take_sized(rest, SPAN("{"), SPAN("}"), &unused);
    case 'O':
        value->type = PHP_OBJECT;
        return take_sized(rest, SPAN("\""), SPAN("\":"), &value->text) &&
               take_until(rest, '{', &unused);
    case 'a':
        value->type = PHP_ARRAY;
        return take_until(rest, '{', &unused);
    default:
        return false;
    }
}

static bool is_container(const struct php_value *value)
{
    return value->type == PHP_ARRAY || value->type == PHP_OBJECT;
}

bool php_take_value(struct span *rest, struct php_value *value)
{
    if (!take_token(rest, value))
        return false;
    if (!is_container(value))
        return true;

    const char *start = rest->data;
    for (size_t depth = 1; depth > 0;) {
        struct php_value inner;
        if (skip(rest, SPAN("}")))
            depth--;
        else if (take_token(rest, &inner))
            depth += is_container(&inner);
        else
            return false;
    }
    value->members = span_between(start, rest->data - 1);
    return true;
}

bool php_take_member(struct span *members, struct span *name, struct php_value *value)
{
    struct php_value key;

    if (!php_take_value(members, &key) || key.type != PHP_SCALAR)
        return false;
    const char *mark = memrchr(key.text.data, '\0', key.text.size);
    *name = mark ? span_between(mark + 1, span_end(key.text)) : key.text;
    return php_take_value(members, value);
}

struct php_value php_member(const struct php_value *container, struct span name)
{
    struct php_value value;

    for (struct span rest = container->members, key; php_take_member(&rest, &key, &value);)
        if (span_equals(key, name))
            return value;
    return (struct php_value){.type = PHP_ABSENT};
}
