#include "dispatch/data_template.h"

#include "base/text.h"
#include "dispatch/placeholders.h"
#include "proto/job/command.h"
#include "proto/json/scan.h"
#include "proto/json/value.h"

#include <stdlib.h>

#define NOT_UTF8                                                                                   \
    "it is not valid UTF-8: convert it, or send a command after --, which takes any bytes"

#define SAME_KEY                                                                                   \
    "one --unique-key for all jobs would queue only the first: use --unique, or a placeholder, "   \
    "as "                                                                                          \
    "in --each --unique-key=file:{} or --csv --unique-key=user:{id}"

enum {
    DATA_DEPTH = SCAN_MAX_DEPTH - 1,
    MAX_QUOTED_BYTES = 60,
    MAX_EXCERPT_BYTES = 16,
};

struct pair {
    struct span key;
    struct span value;
    bool is_json;
};

static struct pair pair_of(const char *argument)
{
    struct pair pair = {.value = span_of(argument)};

    span_split(&pair.value, '=', &pair.key);
    pair.is_json = span_ends_with(pair.key, SPAN(":"));
    pair.key.size -= pair.is_json;
    return pair;
}

static int check_json(struct span text, int depth, struct error *error)
{
    struct scanner scanner = scan_value(text, depth);

    if (!scanner.problem)
        return 0;

    struct span rest = span_between(scanner.at, scanner.end);
    struct span excerpt = SPAN("");
    span_split(&rest, '\n', &excerpt);
    excerpt = span_trim(utf8_head(excerpt, MAX_EXCERPT_BYTES));
    return fail(error, EX_DATAERR, "not valid JSON at byte %td%s%.*s: %s",
                text.data ? scanner.at - text.data + 1 : 1, excerpt.size ? ", before " : "",
                SPAN_ARGS(excerpt), scanner.problem);
}

static int check_pair(char *const *pairs, size_t index, struct error *error)
{
    struct pair pair = pair_of(pairs[index]);

    if (!pair.value.data || pair.key.size == 0)
        return fail(error, EX_USAGE,
                    "\"%.*s\" is neither key=text nor key:=JSON: give it a key, as in file=a.png, "
                    "or put -- before a command",
                    MAX_QUOTED_BYTES, pairs[index]);
    for (size_t earlier = 0; earlier < index; earlier++)
        if (span_equals(pair_of(pairs[earlier]).key, pair.key))
            return fail(error, EX_USAGE, "the key \"%.*s\" is given twice", SPAN_ARGS(pair.key));

    if (!utf8_is_valid(span_of(pairs[index])))
        error_set(error, EX_DATAERR, NOT_UTF8);
    else if (!pair.is_json || check_json(pair.value, DATA_DEPTH - 1, error) == 0)
        return 0;
    error_prefix(error, "%.*s", SPAN_ARGS(utf8_head(pair.key, MAX_QUOTED_BYTES)));
    return -1;
}

static bool has_placeholder_for_line(struct data_template *data_template, struct span text)
{
    /* One that cannot be filled is reported with the first line. */
    return placeholders_fill(&data_template->word, text, IN_VALUE, &(struct item){.text = SPAN("")},
                             &(struct error){0}) != 0;
}

static bool has_brace(struct span text)
{
    return text.data && memchr(text.data, '{', text.size);
}

/* Which braces name a column is known only with the first row. */
static int prepare_options(struct data_template *data_template, struct error *error)
{
    const struct job_options *options = data_template->options;
    struct span key = span_of(options->unique_key);
    bool has_braces = key.data || has_brace(span_of(options->group));

    if (key.data && data_template->input != INPUT_ROW &&
        (data_template->input != INPUT_TEXT || !has_placeholder_for_line(data_template, key)))
        return fail(error, EX_USAGE, SAME_KEY);
    for (size_t i = 0; i < options->tags.count; i++)
        has_braces |= has_brace(options->tags.names[i]);
    data_template->fills_options = has_braces && data_template->input != INPUT_JSON;
    return 0;
}

int data_template_prepare(struct data_template *data_template, struct error *error)
{
    bool has_placeholder = false;

    for (size_t i = 0; data_template->pairs[i]; i++) {
        struct pair pair = pair_of(data_template->pairs[i]);
        if (check_pair(data_template->pairs, i, error) < 0)
            return -1;
        has_placeholder |= !pair.is_json && has_placeholder_for_line(data_template, pair.value);
    }
    if (data_template->input == INPUT_TEXT && !has_placeholder && !data_template->command)
        return fail(error, EX_USAGE, "--each needs a place for the line, as in file={}");
    return data_template->options ? prepare_options(data_template, error) : 0;
}

/* Returns how many placeholders it had, or -1. */
static int add_word(struct data_template *data_template, struct span text, const struct item *item,
                    struct error *error)
{
    if (data_template->input == INPUT_TEXT || data_template->input == INPUT_ROW)
        return placeholders_fill(&data_template->word, text,
                                 data_template->command ? IN_COMMAND : IN_VALUE, item, error);
    buffer_add(&data_template->word, text);
    return 0;
}

static void add_argument(struct buffer *words, struct span argument)
{
    buffer_add(words, argument);
    buffer_add_byte(words, '\0');
}

static int make_command(struct data_template *data_template, const struct item *item,
                        struct error *error)
{
    struct buffer *words = &data_template->word;
    bool has_placeholder = false;

    buffer_clear(words);
    for (char *const *word = data_template->command; *word; word++) {
        int count = add_word(data_template, span_of(*word), item, error);
        if (count < 0)
            return -1;
        has_placeholder |= count > 0;
        buffer_add_byte(words, '\0');
    }
    if (!has_placeholder && data_template->input == INPUT_TEXT)
        add_argument(words, item->text);
    for (size_t i = 0; !has_placeholder && i < item->row.count; i++)
        add_argument(words, item->row.cells[i]);
    words->size--;
    command_add_data(&data_template->data, buffer_span(words), span_of(data_template->folder));
    return 0;
}

static void add_key(struct buffer *object, struct span key)
{
    if (object->size > 1)
        buffer_add_byte(object, ',');
    value_add_string(object, key);
    buffer_add_byte(object, ':');
}

static bool has_pair(const struct data_template *data_template, struct span key)
{
    for (char *const *argument = data_template->pairs; *argument; argument++)
        if (span_equals(pair_of(*argument).key, key))
            return true;
    return false;
}

/* A pair takes the place of the column of its name, as in file=in/{file}. */
static void add_cells(struct data_template *data_template, const struct csv_row *row)
{
    for (size_t i = 0; i < row->count; i++) {
        bool is_padding = row->names[i].size == 0 && span_trim(row->cells[i]).size == 0;
        if (is_padding || has_pair(data_template, row->names[i]))
            continue;
        add_key(&data_template->data, row->names[i]);
        value_add_string(&data_template->data, row->cells[i]);
    }
}

/* `object` is the valid JSON to add them to. */
static int add_pairs(struct data_template *data_template, struct span object,
                     const struct item *item, struct error *error)
{
    struct buffer *out = &data_template->data;

    if (*object.data != '{')
        return fail(error, EX_DATAERR, "key=value can only be added to a JSON object");
    buffer_add(out, span_trim(span_head(object, object.size - 1)));
    add_cells(data_template, &item->row);

    for (char *const *argument = data_template->pairs; *argument; argument++) {
        struct pair pair = pair_of(*argument);
        if (scan_member(object, pair.key).data)
            return fail(error, EX_DATAERR, "the data has a \"%.*s\" already", SPAN_ARGS(pair.key));
        add_key(out, pair.key);
        if (pair.is_json) {
            buffer_add(out, span_trim(pair.value));
            continue;
        }
        buffer_clear(&data_template->word);
        if (add_word(data_template, pair.value, item, error) < 0)
            return -1;
        value_add_string(out, buffer_span(&data_template->word));
    }
    buffer_add_byte(out, '}');
    return 0;
}

/* Braces in a queue's name are a hash tag, so its jobs would wait where no worker looks. */
static int check_queue(const char *queue, const struct csv_row *row, struct error *error)
{
    for (size_t i = 0; has_brace(span_of(queue)) && i < row->count; i++) {
        char *placeholder = text_format("{%.*s}", SPAN_ARGS(row->names[i]));
        bool is_used = strstr(queue, placeholder);

        free(placeholder);
        if (is_used)
            return fail(error, EX_USAGE,
                        "a column cannot fill --queue, as all the jobs go to one: use --group");
    }
    return 0;
}

int data_template_make(struct data_template *data_template, const struct item *item,
                       struct span *data, struct error *error)
{
    struct span object = SPAN("{}"), input = item->text;

    if (data_template->input == INPUT_JSON) {
        struct span trimmed = span_trim(input);
        if (span_equals(trimmed, SPAN("[")) || span_equals(trimmed, SPAN("{")))
            return fail(error, EX_DATAERR,
                        "its JSON goes on past the line: put each job's data on one, as "
                        "`jq -c '.[]'` does");
        if (check_json(input, DATA_DEPTH, error) < 0)
            return -1;
        *data = object = trimmed;
        if (!*data_template->pairs)
            return 0;
    } else if (data_template->input == INPUT_TEXT) {
        if (memchr(input.data, '\0', input.size))
            return fail(error, EX_DATAERR, "it holds a NUL: add -0 if NULs end the items");
        if (!data_template->command && !utf8_is_valid(input))
            return fail(error, EX_DATAERR, NOT_UTF8);
    } else if (data_template->input == INPUT_ROW && item->number == 1 &&
               check_queue(data_template->options->queue, &item->row, error) < 0) {
        return -1;
    }

    buffer_clear(&data_template->data);
    if ((data_template->command ? make_command(data_template, item, error)
                                : add_pairs(data_template, object, item, error)) < 0)
        return -1;
    *data = buffer_span(&data_template->data);
    return 0;
}

/* Returns how many placeholders it had, or -1. The label is absent if it comes out empty. */
static int fill_label(struct buffer *out, struct span *label, const struct item *item,
                      struct error *error)
{
    buffer_clear(out);
    int count = label->data ? placeholders_fill(out, *label, IN_VALUE, item, error) : 0;
    *label = out->size > 0 ? span_of(buffer_text(out)) : NO_SPAN;
    return count;
}

const struct job_options *data_template_make_options(struct data_template *data_template,
                                                     const struct item *item, struct error *error)
{
    const struct job_options *given = data_template->options;
    struct job_options *filled = &data_template->filled_options;
    struct buffer *out = data_template->labels;
    struct span group = span_of(given->group), key = span_of(given->unique_key);

    *filled = *given;
    filled->tags.count = 0;
    for (size_t i = 0; i < given->tags.count; i++) {
        struct span tag = given->tags.names[i];
        if (fill_label(out++, &tag, item, error) < 0)
            return NULL;
        if (tag.data)
            filled->tags.names[filled->tags.count++] = tag;
    }
    if (fill_label(out++, &group, item, error) < 0)
        return NULL;

    int key_places = fill_label(out, &key, item, error);
    filled->group = group.data;
    filled->unique_key = key.data;
    if (key_places < 0)
        return NULL;
    if (given->unique_key && key_places == 0)
        error_set(error, EX_USAGE, SAME_KEY);
    else if (given->unique_key && !key.data)
        error_set(error, EX_DATAERR, "its unique key is empty");
    else
        return filled;
    return NULL;
}

void data_template_free(struct data_template *data_template)
{
    for (size_t i = 0; i < COUNT_OF(data_template->labels); i++)
        buffer_free(&data_template->labels[i]);
    buffer_free(&data_template->data);
    buffer_free(&data_template->word);
}
