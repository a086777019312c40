#include "dispatch/placeholders.h"

#include "base/text.h"

#include <ctype.h>

enum {
    MAX_QUOTED_BYTES = 60,
    MAX_LISTED_COLUMNS = 12,
};

/* {SUBJECT} or {SUBJECTPART}. No subject means the line. */
struct placeholder {
    struct span whole; /* with its braces */
    struct span inside;
    struct span subject;
    struct span (*part)(struct span path);
};

static struct span whole_path(struct span path)
{
    return path;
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

static struct span without_either(struct span path)
{
    return without_extension(without_folder(path));
}

static struct span folder_of(struct span path)
{
    const char *slash = memrchr(path.data, '/', path.size);
    return slash ? span_between(path.data, slash + (slash == path.data)) : SPAN(".");
}

/* Takes apart the braces that start `text`, if they are closed and have none inside. */
static bool read_braces(struct span text, struct placeholder *found)
{
    static const struct {
        const char *suffix;
        struct span (*part)(struct span path);
    } parts[] = {{"//", folder_of},
                 {"/.", without_either},
                 {"/", without_folder},
                 {".", without_extension},
                 {"", whole_path}};
    size_t size = 1, i = 0;

    while (size < text.size && text.data[size] != '{' && text.data[size] != '}')
        size++;
    if (size >= text.size || text.data[size] != '}')
        return false;

    struct span inside = {text.data + 1, size - 1};
    while (!span_ends_with(inside, span_of(parts[i].suffix)))
        i++;
    *found = (struct placeholder){span_head(text, size + 1), inside,
                                  span_head(inside, inside.size - strlen(parts[i].suffix)),
                                  parts[i].part};
    return true;
}

/* Whether it is likelier a mistyped column than code or JSON. */
static bool looks_like_name(struct span text)
{
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (isascii(byte) && !isalnum(byte) && !strchr("_- ", byte))
            return false;
    }
    return span_trim(text).size == text.size;
}

/* {%} is a slot, which no job has yet, and {=...=} is Perl. */
static bool is_only_parallels(struct span inside)
{
    return span_equals(inside, SPAN("%")) ||
           (inside.size > 2 && *inside.data == '=' && span_ends_with(inside, SPAN("=")));
}

static const struct span *cell_named(const struct csv_row *row, struct span name)
{
    for (size_t i = 0; name.size > 0 && i < row->count; i++)
        if (span_equals(row->names[i], name))
            return &row->cells[i];
    return NULL;
}

/* What it stands for; absent if nothing. A column's name goes before any other meaning. */
static struct span value_of(const struct placeholder *found, const struct item *item)
{
    const struct csv_row *row = &item->row;
    const struct span *cells = row->cells ? row->cells : &item->text;
    size_t count = row->cells ? row->count : 1;
    const struct span *cell = cell_named(row, found->inside);
    int64_t position;

    if (cell)
        return *cell;
    cell = cell_named(row, found->subject);
    if (!cell && found->subject.size == 0 && count == 1)
        cell = cells;
    if (!cell && span_to_count(found->subject, &position) && position >= 1 &&
        position <= (int64_t)count)
        cell = &cells[position - 1];
    return cell ? found->part(*cell) : NO_SPAN;
}

static int refuse(const struct placeholder *found, const struct csv_row *row, struct error *error)
{
    struct buffer names = {0};

    for (size_t i = 0; i < row->count && i < MAX_LISTED_COLUMNS; i++) {
        buffer_add(&names, i > 0 ? SPAN(", {") : SPAN("{"));
        text_add_printable(&names, utf8_head(row->names[i], MAX_QUOTED_BYTES));
        buffer_add_byte(&names, '}');
    }
    struct span quoted = utf8_head(found->whole, MAX_QUOTED_BYTES);
    error_set(error, EX_USAGE,
              "%.*s is no column: there are %s%s. To keep it as text, write {%.*s}",
              SPAN_ARGS(quoted), buffer_text(&names),
              row->count > MAX_LISTED_COLUMNS ? " and more" : "", SPAN_ARGS(quoted));
    buffer_free(&names);
    return -1;
}

/* Takes {{TEXT}} off the start, and adds it as {TEXT}. */
static bool take_escape(struct buffer *out, struct span *text)
{
    struct placeholder found;

    if (!span_starts_with(*text, SPAN("{{")) || !read_braces(span_after(*text, 1), &found) ||
        !span_starts_with(span_after(*text, 1 + found.whole.size), SPAN("}")))
        return false;
    buffer_add(out, found.whole);
    *text = span_after(*text, found.whole.size + 2);
    return true;
}

/* Takes a brace off the start, or all of its placeholder. Returns 1 for that, 0, or -1. */
static int take_brace(struct buffer *out, struct span *text, bool is_for_shell,
                      const struct item *item, struct error *error)
{
    struct placeholder found;

    if (!item->row.cells && span_starts_with(*text, SPAN("{}"))) { /* the commonest, for speed */
        buffer_add(out, item->text);
        *text = span_after(*text, 2);
        return 1;
    }
    if (item->row.cells && take_escape(out, text))
        return 0;
    if (!read_braces(*text, &found) || (is_for_shell && found.subject.size > 0)) {
        buffer_add_byte(out, '{');
        *text = span_after(*text, 1);
        return 0;
    }

    struct span value = value_of(&found, item);
    bool is_number = !value.data && span_equals(found.inside, SPAN("#"));
    *text = span_after(*text, found.whole.size);
    if (!value.data && is_only_parallels(found.inside))
        return fail(error, EX_USAGE,
                    "%.*s is GNU parallel's, and cannot be filled: {#} is the job's number, and "
                    "sh -c can compute a word",
                    SPAN_ARGS(utf8_head(found.whole, MAX_QUOTED_BYTES)));
    if (is_number)
        buffer_add_integer(out, item->number);
    else if (!value.data && item->row.cells && looks_like_name(found.subject))
        return refuse(&found, &item->row, error);
    else
        buffer_add(out, value.data ? value : found.whole);
    return is_number || value.data;
}

int placeholders_fill(struct buffer *out, struct span text, enum placeholder_place place,
                      const struct item *item, struct error *error)
{
    int count = 0;

    for (const char *brace; (brace = memchr(text.data, '{', text.size));) {
        bool is_for_shell = place == IN_COMMAND && brace > text.data && brace[-1] == '$';

        buffer_add(out, span_between(text.data, brace));
        text = span_between(brace, span_end(text));
        int filled = take_brace(out, &text, is_for_shell, item, error);
        if (filled < 0)
            return -1;
        count += filled;
    }
    buffer_add(out, text);
    return count;
}
