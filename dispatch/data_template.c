#include "dispatch/data_template.h"

#include "base/text.h"
#include "proto/command.h"
#include "proto/scan.h"
#include "proto/value.h"

#define NOT_UTF8                                                                                   \
    "it is not valid UTF-8: convert it, or send a command after --, which takes any bytes"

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

static struct span without_folder(struct span path)
{
    const char *slash = memrchr(path.data, '/', path.size);
    return slash ? span_between(slash + 1, span_end(path)) : path;
}

static struct span without_extension(struct span path)
{
    struct span base = without_folder(path);
    const char *dot = memrchr(base.data, '.', base.size);
    return dot ? span_between(path.data, dot) : path;
}

/* Adds `text` with GNU parallel's placeholders filled from `line`. Returns whether it had any. */
static bool add_filled(struct buffer *out, struct span text, struct span line)
{
    static const char *const placeholders[] = {"{}", "{.}", "{/}", "{/.}"};
    bool has_any = false;

    while (text.size > 0) {
        size_t form = *text.data == '{' ? 0 : COUNT_OF(placeholders);
        while (form < COUNT_OF(placeholders) &&
               !span_starts_with(text, span_of(placeholders[form])))
            form++;
        if (form == COUNT_OF(placeholders)) {
            buffer_add_byte(out, *text.data);
            text = span_after(text, 1);
            continue;
        }
        struct span part = strchr(placeholders[form], '/') ? without_folder(line) : line;
        buffer_add(out, strchr(placeholders[form], '.') ? without_extension(part) : part);
        text = span_after(text, strlen(placeholders[form]));
        has_any = true;
    }
    return has_any;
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

int data_template_prepare(struct data_template *data_template, struct error *error)
{
    bool has_placeholder = false;

    for (size_t i = 0; data_template->pairs[i]; i++) {
        struct pair pair = pair_of(data_template->pairs[i]);
        if (check_pair(data_template->pairs, i, error) < 0)
            return -1;
        has_placeholder |= !pair.is_json && add_filled(&data_template->word, pair.value, SPAN(""));
    }
    for (char *const *word = data_template->command; word && *word; word++)
        has_placeholder |= add_filled(&data_template->word, span_of(*word), SPAN(""));

    data_template->appends_input = data_template->input == INPUT_TEXT && !has_placeholder;
    if (data_template->appends_input && !data_template->command)
        return fail(error, EX_USAGE, "--each needs a place for the line, as in file={}");
    if (data_template->unique_key &&
        (data_template->input != INPUT_TEXT ||
         !add_filled(&data_template->word, span_of(data_template->unique_key), SPAN(""))))
        return fail(error, EX_USAGE,
                    "one --unique-key for all lines would queue only the first: use --unique, or "
                    "--each with a place for the line, as in --unique-key=file:{}");
    return 0;
}

static void add_word(struct data_template *data_template, struct span text, struct span input)
{
    if (data_template->input == INPUT_TEXT)
        add_filled(&data_template->word, text, input);
    else
        buffer_add(&data_template->word, text);
}

static void make_command(struct data_template *data_template, struct span input)
{
    buffer_clear(&data_template->word);
    for (char *const *word = data_template->command; *word; word++) {
        add_word(data_template, span_of(*word), input);
        buffer_add_byte(&data_template->word, '\0');
    }
    if (data_template->appends_input)
        buffer_add(&data_template->word, input);
    else
        data_template->word.size--;
    command_add_data(&data_template->data, buffer_span(&data_template->word),
                     span_of(data_template->folder));
}

/* `object` is the valid JSON to add them to. */
static int add_pairs(struct data_template *data_template, struct span object, struct span input,
                     struct error *error)
{
    struct buffer *out = &data_template->data;

    if (*object.data != '{')
        return fail(error, EX_DATAERR, "key=value can only be added to a JSON object");
    buffer_add(out, span_trim(span_head(object, object.size - 1)));

    for (char *const *argument = data_template->pairs; *argument; argument++) {
        struct pair pair = pair_of(*argument);
        if (scan_member(object, pair.key).data)
            return fail(error, EX_DATAERR, "the data has a \"%.*s\" already", SPAN_ARGS(pair.key));
        if (out->size > 1)
            buffer_add_byte(out, ',');
        value_add_string(out, pair.key);
        buffer_add_byte(out, ':');
        if (pair.is_json) {
            buffer_add(out, span_trim(pair.value));
            continue;
        }
        buffer_clear(&data_template->word);
        add_word(data_template, pair.value, input);
        value_add_string(out, buffer_span(&data_template->word));
    }
    buffer_add_byte(out, '}');
    return 0;
}

int data_template_make(struct data_template *data_template, struct span input, struct span *data,
                       struct error *error)
{
    struct span object = SPAN("{}");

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
    }

    buffer_clear(&data_template->data);
    if (data_template->command)
        make_command(data_template, input);
    else if (add_pairs(data_template, object, input, error) < 0)
        return -1;
    *data = buffer_span(&data_template->data);
    return 0;
}

const char *data_template_make_key(struct data_template *data_template, struct span input)
{
    buffer_clear(&data_template->word);
    add_filled(&data_template->word, span_of(data_template->unique_key), input);
    return buffer_text(&data_template->word);
}

void data_template_free(struct data_template *data_template)
{
    buffer_free(&data_template->data);
    buffer_free(&data_template->word);
}
