#include "schedule/sources/crontab/lines.h"

#include "base/text.h"

#include <ctype.h>

enum {
    TIME_FIELDS = 5
};

struct span crontab_take_word(struct span *text)
{
    size_t size = 0;

    while (size < text->size && !isblank((unsigned char)text->data[size]))
        size++;
    struct span word = span_head(*text, size);
    *text = span_trim(span_after(*text, size));
    return word;
}

static bool is_option(struct span word)
{
    size_t size = span_starts_with(word, SPAN("-"));

    while (size > 0 && size < word.size && strchr("nqs", word.data[size]))
        size++;
    return size > 1 && size == word.size;
}

struct span crontab_take_options(struct span *command)
{
    struct span whole = *command;

    for (struct span rest = whole; is_option(crontab_take_word(&rest));)
        *command = rest;
    return span_head(whole, whole.size - command->size);
}

static struct span unquoted(struct span text)
{
    bool is_quoted = text.size >= 2 && (*text.data == '"' || *text.data == '\'') &&
                     text.data[text.size - 1] == *text.data;
    return is_quoted ? (struct span){text.data + 1, text.size - 2} : text;
}

static struct crontab_line take_apart(struct span text)
{
    struct span value = text, name;

    span_split(&value, '=', &name);
    name = span_trim(name);
    struct span after_name = name;
    crontab_take_word(&after_name);
    if (value.data && name.size > 0 && after_name.size == 0)
        return (struct crontab_line){.name = unquoted(name), .value = unquoted(span_trim(value))};

    /* To cronie, a leading dash only keeps the line out of syslog. */
    text = span_trim(span_after(text, *text.data == '-'));
    struct span rest = text, last = text;
    for (int left = span_starts_with(text, SPAN("@")) ? 1 : TIME_FIELDS; left > 0; left--)
        last = crontab_take_word(&rest);
    return (struct crontab_line){.times = span_between(text.data, span_end(last)), .rest = rest};
}

bool crontab_next_line(struct crontab_lines *lines, struct crontab_line *line)
{
    struct span text;

    if (lines->number == 0)
        lines->separator = memchr(lines->text.data, '\n', lines->text.size) ? '\n' : '\r';
    while (span_split(&lines->text, lines->separator, &text)) {
        lines->number++;
        text = span_trim(text_without_bom(text));
        if (text.size > 0 && *text.data != '#') {
            *line = take_apart(text);
            return true;
        }
    }
    return false;
}
