#include "dispatch/csv/cells.h"

#include "proto/job/payload.h"

enum {
    OPTIONS = CSV_STRICT | CSV_REPALL_NL,
    GROWTH_BYTES = 256 << 10, /* of libcsv's buffer for a cell */
};

static int is_never_space(UNUSED unsigned char byte)
{
    return false;
}

void cells_init(struct cells *cells, char delimiter, bool trims_spaces)
{
    *cells = (struct cells){.is_whole = true};
    libcsv.csv_init(&cells->parser, OPTIONS);
    libcsv.csv_set_delim(&cells->parser, (unsigned char)delimiter);
    libcsv.csv_set_blk_size(&cells->parser, GROWTH_BYTES);
    if (!trims_spaces)
        libcsv.csv_set_space_func(&cells->parser, is_never_space);
}

void cells_free(struct cells *cells)
{
    if (cells->parser.entry_buf)
        libcsv.csv_free(&cells->parser);
    buffer_free(&cells->text);
    buffer_free(&cells->spans);
}

/* The text may still move, so a cell has only its size until the row ends. */
static void on_cell(void *bytes, size_t size, void *owner)
{
    struct cells *cells = owner;
    struct span cell = {.size = size};

    if (++cells->count > MAX_COLUMNS)
        return;
    buffer_add(&cells->text, (struct span){bytes, size});
    buffer_add(&cells->spans, (struct span){(const char *)&cell, sizeof cell});
}

static void on_row(UNUSED int end, void *owner)
{
    struct cells *cells = owner;
    struct span *spans = (struct span *)cells->spans.data;
    const char *at = buffer_span(&cells->text).data;

    for (size_t i = 0; i < cells->spans.size / sizeof *spans; at += spans[i++].size)
        spans[i].data = at;
    cells->is_whole = true;
}

static size_t parse(struct cells *cells, struct span text)
{
    return libcsv.csv_parse(&cells->parser, text.data, text.size, on_cell, on_row, cells);
}

/*
 * Strict parsing stops at two things that spreadsheets read well: a quote inside a cell that has
 * none around it, as in `5" disk`, and a space after a closing quote.
 */
static int parse_leniently(struct cells *cells, struct span text, struct error *error)
{
    while ((text = span_after(text, parse(cells, text))).size > 0) {
        if (cells->parser.status != CSV_EPARSE)
            return fail(error, EX_OSERR, "there is no memory for a cell");
        if (!cells->parser.quoted) {
            libcsv.csv_set_opts(&cells->parser, OPTIONS & ~CSV_STRICT);
            parse(cells, span_head(text, 1));
            libcsv.csv_set_opts(&cells->parser, OPTIONS);
        } else if (*text.data != ' ') {
            return fail(error, EX_DATAERR,
                        "text follows the closing quote of cell %zu: inside quotes, a quote is "
                        "written \"\"",
                        cells->count + 1);
        }
        text = span_after(text, 1);
    }
    return 0;
}

int cells_take_line(struct cells *cells, struct span line, struct error *error)
{
    if (cells->is_whole) {
        buffer_clear(&cells->text);
        buffer_clear(&cells->spans);
        cells->count = cells->line_bytes = 0;
        cells->is_whole = false;
    }
    cells->line_bytes += line.size + 1;
    if (cells->line_bytes > PAYLOAD_MAX_BYTES)
        return fail(error, EX_DATAERR,
                    "the row is larger than the limit of 64 MiB: is a closing quote missing?");
    if (parse_leniently(cells, line, error) < 0 || parse_leniently(cells, SPAN("\n"), error) < 0)
        return -1;
    if (cells->count > MAX_COLUMNS)
        return fail(error, EX_DATAERR, "the row has more than the limit of %d cells", MAX_COLUMNS);
    return 0;
}
