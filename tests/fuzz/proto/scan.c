/* The scanner accepts what jansson does, and finds the same strings. */
#include "proto/json/scan.h"
#include "fuzz.h"
#include "proto/json/value.h"

#include <jansson.h>

/* Where jansson is stricter than JSON, or we are. */
static bool is_beyond_either(const json_error_t *error, const char *problem)
{
    return json_error_code(error) == json_error_numeric_overflow ||
           json_error_code(error) == json_error_null_byte_in_key ||
           (problem && strstr(problem, "nests deeper"));
}

static void fuzz(struct span input)
{
    json_error_t error = {0};
    json_t *parsed = json_loadb(input.data, input.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
    const char *problem = scan_value(input, SCAN_MAX_DEPTH).problem;

    /* jansson lets a raw NUL end a number or a word. */
    if (memchr(input.data, '\0', input.size))
        require(problem);
    else if (!is_beyond_either(&error, problem))
        require(!parsed == !!problem);

    if (!problem && json_is_string(parsed)) {
        struct buffer text = {0};
        value_add_unescaped(&text, value_unquoted(span_trim(input)));
        require(span_equals(buffer_span(&text),
                            (struct span){json_string_value(parsed), json_string_length(parsed)}));
        buffer_free(&text);
    }
    json_decref(parsed);

    struct buffer quoted = {0};
    value_add_string(&quoted, input);
    require(!scan_value(buffer_span(&quoted), 1).problem);
    buffer_free(&quoted);
}
