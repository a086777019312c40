#include "dispatch/csv/csv_reader.h"

#include "base/text.h"
#include "dispatch/csv/cells.h"
#include "dispatch/csv/delimiter.h"
#include "dispatch/csv/title.h"

#include <inttypes.h>
#include <stdlib.h>

#define IF_TITLE "if line %" PRId64 " is a title, remove what stands above the header"

enum {
    MAX_HEADER_BYTES = 1 << 20,
    MAX_QUOTED_BYTES = 60,
};

enum state {
    BEFORE_HEADER,
    IN_HEADER,
    AFTER_HEADER, /* which is cut only once the first row can help to choose the delimiter */
    IN_ROWS,
};

struct csv_reader {
    enum state state;
    char delimiter;     /* 0 if nothing names one, so that the file has one column */
    bool trusts_header; /* the delimiter was given, or the first rows have been judged */
    int title_signs;
    int64_t line_count;
    int64_t line;
    int64_t header_line;
    struct buffer header_text;
    struct delimiter_counts header_counts;
    struct cells header;
    size_t column_count;    /* up to the last that has a name */
    size_t first_row_count; /* of cells; 0 before that row */
    struct cells row;
};

struct csv_reader *csv_reader_new(char delimiter)
{
    struct csv_reader *reader = allocate(1, sizeof *reader);

    reader->delimiter = delimiter;
    reader->trusts_header = delimiter != 0;
    return reader;
}

void csv_reader_free(struct csv_reader *reader)
{
    if (!reader)
        return;
    buffer_free(&reader->header_text);
    cells_free(&reader->header);
    cells_free(&reader->row);
    free(reader);
}

static int check_encoding(struct span line, struct error *error)
{
    if (span_starts_with(line, SPAN("PK\3\4")) || span_starts_with(line, SPAN("\xd0\xcf\x11\xe0")))
        return fail(error, EX_DATAERR, "it is a workbook or an archive: save it as CSV UTF-8");
    if (text_is_utf16(line) || memchr(line.data, '\0', line.size))
        return fail(error, EX_DATAERR,
                    "it is UTF-16, or holds a NUL: save it as CSV UTF-8, or use `iconv -f UTF-16`");
    if (!utf8_is_valid(line))
        return fail(error, EX_DATAERR,
                    "it is not UTF-8, and probably Windows-1252: save it as CSV UTF-8, or use "
                    "`iconv -f WINDOWS-1252`");
    return 0;
}

static int take_header_line(struct csv_reader *reader, struct span line, struct error *error)
{
    if (reader->state == BEFORE_HEADER) {
        char named = delimiter_of_sep_line(line);
        if (!reader->delimiter)
            reader->delimiter = named;
        if (named || delimiter_line_is_empty(line))
            return 0;
        reader->header_line = reader->line_count;
    } else {
        buffer_add_byte(&reader->header_text, '\n');
    }
    reader->line = reader->header_line;
    if (reader->header_text.size + line.size > MAX_HEADER_BYTES)
        return fail(error, EX_DATAERR,
                    "the header is larger than the limit of 1 MiB: is a closing quote missing?");
    buffer_add(&reader->header_text, line);
    delimiter_count(&reader->header_counts, line);
    reader->state = reader->header_counts.is_open ? IN_HEADER : AFTER_HEADER;
    return 0;
}

static int choose_delimiter(struct csv_reader *reader, struct span first_row, struct error *error)
{
    char found[DELIMITER_COUNT + 1];

    delimiter_choose(&reader->header_counts, first_row, found);
    if (strlen(found) > 1)
        return fail(error, EX_DATAERR,
                    "%s or %s could be the delimiter: name it with --delimiter; or " IF_TITLE,
                    delimiter_name(found[0]), delimiter_name(found[1]), reader->header_line);
    reader->delimiter = *found;
    return 0;
}

/* Its lines were gathered before the delimiter was known, so a stray quote may have misled us. */
static int cut_header(struct csv_reader *reader, struct error *error)
{
    struct span line;

    for (struct span rest = buffer_span(&reader->header_text); span_split(&rest, '\n', &line);) {
        if (cells_take_line(&reader->header, line, error) < 0)
            return -1;
        if (reader->header.is_whole != !rest.data)
            return fail(error, EX_DATAERR, "the header has a stray quote");
    }
    return 0;
}

static int check_names(struct csv_reader *reader, struct error *error)
{
    const struct span *names = cells_of(&reader->header);

    for (size_t i = 0; i < reader->header.count; i++) {
        if (names[i].size == 0)
            continue;
        reader->column_count = i + 1;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (span_equals(names[earlier], names[i]))
                return fail(error, EX_DATAERR,
                            "the header repeats the name \"%.*s\", in columns %zu and %zu",
                            SPAN_ARGS(utf8_head(names[i], MAX_QUOTED_BYTES)), earlier + 1, i + 1);
    }
    return reader->column_count > 0 ? 0 : fail(error, EX_DATAERR, "the header has no names");
}

/* While the first row is being read: whether an empty one came before it. */
static bool stands_apart(const struct csv_reader *reader)
{
    return reader->line_count > reader->header_line + 1;
}

/* With one column no row can show that the header is a title, so we go by its looks. */
static bool looks_like_title(const struct csv_reader *reader)
{
    struct span text = span_trim(buffer_span(&reader->header_text));

    return (stands_apart(reader) && span_find(text, SPAN(" "))) ||
           span_starts_with(text, SPAN("# ")) || span_starts_with(text, SPAN("```"));
}

static int read_header(struct csv_reader *reader, struct span first_row, struct error *error)
{
    reader->line = reader->header_line;
    if (!reader->delimiter && choose_delimiter(reader, first_row, error) < 0)
        return -1;
    if (!reader->delimiter && looks_like_title(reader))
        return fail(error, EX_DATAERR,
                    "it looks like a title: remove what stands above the header; or if it is the "
                    "header of the only column, give a --delimiter that the file does not hold");

    cells_init(&reader->header, reader->delimiter, true);
    cells_init(&reader->row, reader->delimiter,
               delimiter_is_spaced(&reader->header_counts, reader->delimiter));
    reader->state = IN_ROWS;
    return cut_header(reader, error) < 0 ? -1 : check_names(reader, error);
}

/* Below a header of one name, a delimiter may mean that this was no header. */
static int check_one_column(const struct csv_reader *reader, struct span line, struct error *error)
{
    struct delimiter_counts row = {0};

    delimiter_count(&row, line);
    for (size_t kind = 0; kind < DELIMITER_COUNT - 1; kind++)
        if (row.counts[kind] > 0)
            return fail(error, EX_DATAERR,
                        "it has %s, and the header has none: " IF_TITLE
                        "; if there is one column, give a --delimiter that it does not hold",
                        delimiter_name(DELIMITERS[kind]), reader->header_line);
    return 0;
}

static bool is_empty(const struct cells *row)
{
    return span_trim(buffer_span(&row->text)).size == 0;
}

/* Files that were joined with cat have a header each. With one column, it could be a value. */
static bool repeats_header(const struct csv_reader *reader)
{
    if (reader->column_count < 2 || reader->row.count != reader->header.count)
        return false;
    for (size_t i = 0; i < reader->row.count; i++)
        if (!span_equals(span_trim(cells_of(&reader->row)[i]), cells_of(&reader->header)[i]))
            return false;
    return true;
}

/*
 * Some programs end every row with a delimiter, so the first row may be wider than the header. If
 * only a later one is, a delimiter in a value has moved its cells.
 */
static bool has_usual_width(const struct csv_reader *reader)
{
    size_t count = reader->row.count;

    return count >= reader->column_count &&
           (count <= reader->header.count || reader->first_row_count == 0 ||
            count == reader->first_row_count);
}

/* Only the first column may lack a name, as the row labels of R and pandas do. */
static size_t first_unnamed_value(const struct csv_reader *reader)
{
    for (size_t i = 1; i < reader->row.count; i++)
        if ((i >= reader->column_count || cells_of(&reader->header)[i].size == 0) &&
            span_trim(cells_of(&reader->row)[i]).size > 0)
            return i + 1;
    return 0;
}

static int check_shape(const struct csv_reader *reader, struct error *error)
{
    size_t count = reader->row.count, unnamed = first_unnamed_value(reader);

    if (!has_usual_width(reader) || unnamed > reader->header.count)
        error_set(error, EX_DATAERR, "it has %zu cell%s, but the header has %zu", count,
                  count == 1 ? "" : "s", reader->header.count);
    else if (unnamed > 0)
        error_set(error, EX_DATAERR, "column %zu has a value, but no name in the header", unnamed);
    else
        return 0;

    struct error cause = *error;
    if (reader->first_row_count == 0)
        error_set(error, EX_DATAERR, "%s: " IF_TITLE, cause.message, reader->header_line);
    return -1;
}

/* For a title as wide as the rows, only the looks of the first three lines can tell. */
static int check_for_title(struct csv_reader *reader, struct span line, struct error *error)
{
    if (reader->first_row_count > 0) {
        reader->title_signs += title_row_has_data(&reader->row);
        reader->trusts_header = true;
    } else if (reader->column_count > 1 && title_row_is_names(&reader->row)) {
        struct delimiter_counts row = {0};
        delimiter_count(&row, line);
        reader->title_signs = stands_apart(reader) + title_has_wording(&reader->header) +
                              (delimiter_is_spaced(&reader->header_counts, reader->delimiter) &&
                               !delimiter_is_spaced(&row, reader->delimiter));
    } else {
        reader->trusts_header = true;
    }
    if (reader->title_signs < TITLE_SIGNS_ENOUGH)
        return 0;
    return fail(error, EX_DATAERR,
                "the first row looks like the real header: " IF_TITLE "; if not, give --delimiter",
                reader->header_line);
}

static int take_row_line(struct csv_reader *reader, struct span line, struct csv_row *row,
                         struct error *error)
{
    if (reader->row.is_whole) {
        reader->line = reader->line_count;
        if (!reader->delimiter && check_one_column(reader, line, error) < 0)
            return -1;
    }
    if (cells_take_line(&reader->row, line, error) < 0)
        return -1;
    if (!reader->row.is_whole || is_empty(&reader->row) || repeats_header(reader))
        return 0;
    if (check_shape(reader, error) < 0 ||
        (!reader->trusts_header && check_for_title(reader, line, error) < 0))
        return -1;
    if (reader->first_row_count == 0)
        reader->first_row_count = reader->row.count;
    *row =
        (struct csv_row){cells_of(&reader->header), cells_of(&reader->row), reader->column_count};
    return 1;
}

int csv_reader_take(struct csv_reader *reader, struct span line, struct csv_row *row,
                    struct error *error)
{
    reader->line_count++;
    if (check_encoding(line, error) < 0) {
        reader->line = reader->line_count;
        return -1;
    }
    if (reader->state == BEFORE_HEADER || (reader->state == IN_ROWS && reader->row.is_whole))
        line = text_without_bom(line);
    if (reader->state < AFTER_HEADER)
        return take_header_line(reader, line, error);
    if (reader->state == AFTER_HEADER && delimiter_line_is_empty(line))
        return 0;
    if (reader->state == AFTER_HEADER && read_header(reader, line, error) < 0)
        return -1;
    return take_row_line(reader, line, row, error);
}

int csv_reader_end(const struct csv_reader *reader, struct error *error)
{
    if (reader->state == IN_HEADER || (reader->state == IN_ROWS && !reader->row.is_whole))
        return fail(error, EX_DATAERR, "a quote that opens in this row is never closed");
    return 0;
}

int64_t csv_reader_line(const struct csv_reader *reader)
{
    return reader->line;
}
