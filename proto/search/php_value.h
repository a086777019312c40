/* Reads what PHP's serialize() writes, as spans. It builds nothing and follows no reference. */
#pragma once

#include "base/span.h"

enum php_type {
    PHP_ABSENT,
    PHP_SCALAR, /* an integer or a string */
    PHP_ARRAY,
    PHP_OBJECT,
    PHP_OTHER,
};

struct php_value {
    enum php_type type;
    struct span text;    /* a scalar's digits or bytes, or an object's class */
    struct span members; /* of an array or object: each key, and then its value */
};

/* Takes the first value off `rest`. False at the end, and if that is not well formed. */
bool php_take_value(struct span *rest, struct php_value *value);

/* Takes a key and its value off `members`. A property's name comes without its visibility. */
bool php_take_member(struct span *members, struct span *name, struct php_value *value);

/* The first member with this name; PHP_ABSENT if there is none. */
struct php_value php_member(const struct php_value *container, struct span name);
