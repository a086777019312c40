#include "ctl/serve/api/accept.h"

#include "base/text.h"
#include "proto/json/scan.h"
#include "proto/json/value.h"
#include "proto/keys.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>

enum {
    MAX_NAME_BYTES = 256
};

/* What makes a name that of a PHP class, or of its method. */
#define CLASS_MARKS "\\@"
#define WILDCARDS "*?["

/* These run whatever their data says. PHP ignores the case of a class's name. */
static bool runs_its_data(const char *name)
{
    return span_starts_with(span_of(name), SPAN(OWN_KEY_STEM)) ||
           strcasestr(name, "CallQueuedHandler");
}

static const char *pattern_problem(const char *pattern)
{
    if (!*pattern)
        return "a pattern cannot be empty";
    if (runs_its_data(pattern))
        return "the API never pushes a command or a serialized PHP object";
    if (strpbrk(pattern, CLASS_MARKS) && strpbrk(pattern, WILDCARDS))
        return "no wildcard matches a PHP class: spell out each Class@method";
    return NULL;
}

int accept_list_read(const char *text, void *field, struct error *error)
{
    struct accept_list *list = field;

    for (struct span rest = span_of(text), item; span_split(&rest, ',', &item);) {
        char *pattern = span_copy(span_trim(item));
        const char *problem = pattern_problem(pattern);

        if (problem) {
            error_set(error, EX_USAGE, "\"%s\": %s", pattern, problem);
            free(pattern);
            return -1;
        }
        list->patterns = reallocate(list->patterns, list->count + 2, sizeof(char *));
        list->patterns[list->count++] = pattern;
        list->patterns[list->count] = NULL;
    }
    return 0;
}

void accept_list_free(struct accept_list *list)
{
    texts_free(list->patterns);
    *list = (struct accept_list){0};
}

static bool is_php_identifier(const char *name)
{
    for (const unsigned char *at = (const unsigned char *)name; *at; at++)
        if (isascii(*at) && !isalnum(*at) && *at != '_')
            return false;
    return true;
}

bool accept_spells_out(const struct accept_list *list, struct span name)
{
    for (size_t i = 0; i < list->count; i++)
        if (span_equals(span_of(list->patterns[i]), name))
            return true;
    return false;
}

static const char *name_problem(const struct accept_list *list, const char *name)
{
    bool matches = false;

    if (runs_its_data(name))
        return "the API never pushes a command or a serialized PHP object";
    if (accept_spells_out(list, span_of(name)))
        return NULL;
    for (size_t i = 0; i < list->count; i++)
        matches |= fnmatch(list->patterns[i], name, FNM_NOESCAPE) == 0;
    if (!matches)
        return "--accept does not name it";
    if (strpbrk(name, CLASS_MARKS) || (list->is_for_laravel && is_php_identifier(name)))
        return "it may be a PHP class, so --accept must spell it out";
    return NULL;
}

int accept_check_name(const struct accept_list *list, struct span name, struct error *error)
{
    if (name.size > MAX_NAME_BYTES)
        return fail(error, EX_NOPERM, "a job's name can be %d bytes long at most", MAX_NAME_BYTES);

    char *text = span_copy(name);
    const char *problem = name_problem(list, text);
    if (problem)
        error_set(error, EX_NOPERM, "the job \"%s\" is not accepted: %s", text, problem);
    free(text);
    return problem ? -1 : 0;
}

/* An object, or a value that can hold one, in the format of PHP's `serialize`. */
static bool is_serialized(struct span text)
{
    return span_starts_with(text, SPAN("O:")) ||
           (text.size > 2 && *text.data && strchr("CEa", *text.data) && text.data[1] == ':' &&
            (isdigit((unsigned char)text.data[2]) || text.data[2] == '+'));
}

/* Laravel's ciphertext is a JSON object in Base64, and PHP skips what is not of that alphabet. */
static bool is_encrypted(struct span text)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    struct buffer bytes = {0};
    unsigned bits = 0, bit_count = 0;

    for (size_t i = 0; i < text.size; i++) {
        const char *digit = memchr(digits, text.data[i], sizeof digits - 1);
        if (!digit)
            continue;
        bits = (bits << 6 | (unsigned)(digit - digits)) & 0xffff;
        bit_count += 6;
        if (bit_count >= 8) {
            bit_count -= 8;
            buffer_add_byte(&bytes, (char)(bits >> bit_count));
        }
    }

    struct span decoded = span_trim(buffer_span(&bytes));
    bool is_object =
        span_starts_with(decoded, SPAN("{")) && !scan_value(decoded, SCAN_MAX_DEPTH).problem;
    buffer_free(&bytes);
    return is_object;
}

static bool holds_object(struct span value)
{
    struct buffer text = {0};

    if (value_is_string(value))
        value_add_unescaped(&text, value_unquoted(value));

    bool holds = is_serialized(buffer_span(&text)) || is_encrypted(buffer_span(&text));
    buffer_free(&text);
    return holds;
}

/* `queue:retry` unserializes the `command` of any job, and a worker loads its `commandName`. */
int accept_check_data(struct span data, struct error *error)
{
    struct scanner scanner = scan_object(data);
    struct buffer name = {0};
    const char *problem = NULL;

    for (struct json_member member; !problem && scan_next(&scanner, &member);) {
        buffer_clear(&name);
        value_add_unescaped(&name, member.name);
        if (span_equals(buffer_span(&name), SPAN("commandName")))
            problem = "Laravel would take its \"commandName\" for a PHP class";
        else if (span_equals(buffer_span(&name), SPAN("command")) && holds_object(member.value))
            problem = "Laravel would take its \"command\" for a serialized PHP object";
    }
    buffer_free(&name);
    return problem ? fail(error, EX_NOPERM, "the data is not accepted: %s", problem) : 0;
}
