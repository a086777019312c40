#include "ctl/serve/routes/cause.h"

#include "base/text.h"

#include <ctype.h>

enum {
    MAX_CAUSE_BYTES = 200,
    MAX_CODE_DIGITS = 5,
};

static bool is_in_word(char byte)
{
    return isalnum((unsigned char)byte) || byte & 0x80;
}

/* A word goes on across these, so that 10.0.0.1, a-b@c.org and a UUID are one each. */
static struct span first_word(struct span text)
{
    size_t size = 0;

    while (size < text.size &&
           (is_in_word(text.data[size]) ||
            (size > 0 && size + 1 < text.size && text.data[size] &&
             strchr("._-+@", text.data[size]) && is_in_word(text.data[size + 1]))))
        size++;
    return span_head(text, size);
}

static bool is_job_specific(struct span word)
{
    for (size_t i = 0; i < word.size; i++)
        if (isdigit((unsigned char)word.data[i]) || word.data[i] == '@')
            return true;
    return false;
}

static bool announces_code(struct span word)
{
    static const char *const words[] = {"status", "signal", "code",    "error",
                                        "errno",  "http",   "sqlstate"};

    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (text_equals_any_case(word, span_of(words[i])))
            return true;
    return false;
}

void cause_add(struct buffer *out, struct span reason)
{
    size_t limit = out->size + MAX_CAUSE_BYTES;
    struct span rest = NO_SPAN, previous = NO_SPAN;

    span_split(&reason, '\n', &rest);
    while (rest.size > 0 && out->size < limit) {
        struct span word = first_word(rest);
        if (word.size == 0) {
            buffer_add_byte(out, *rest.data);
            rest = span_after(rest, 1);
            continue;
        }
        bool stays =
            !is_job_specific(word) || (word.size <= MAX_CODE_DIGITS && announces_code(previous));
        buffer_add(out, stays ? word : SPAN("*"));
        rest = span_after(rest, word.size);
        previous = word;
    }
}
