/* The options that other Redis clients take in a URL, in our terms. */
#pragma once

#include "base/span.h"

enum url_option_kind {
    URL_OPTION_OTHER,      /* ours, or nobody's */
    URL_OPTION_TRANSLATED, /* `name` and `value` are now ours */
    URL_OPTION_NO_EFFECT,  /* it tunes what we have no use for */
    URL_OPTION_BAD_VALUE,
};

enum url_option_kind url_option_translate(struct span *name, struct span *value);
