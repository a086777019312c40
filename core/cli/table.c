#include "core/cli/table.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "core/cli/terminal.h"
#include "proto/value.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Rows are aligned a page at a time, so that a long table needs little memory. */
enum {
    PAGE_BYTES = 256 << 10
};

struct column {
    const char *name;
    size_t width;
    bool is_numeric;
};

struct table {
    bool is_json;
    struct column *columns;
    size_t column_count;
    size_t next_column;
    size_t row_count;
    bool has_heading;
    struct buffer cells; /* for people: each ends in a NUL */
};

static int output_error;

void output_write(struct span bytes)
{
    if (bytes.size > 0 && fwrite(bytes.data, 1, bytes.size, stdout) < bytes.size)
        output_error = errno;
}

int output_check(struct error *error)
{
    if (fflush(stdout) != 0)
        output_error = errno;
    if (output_error == 0 || output_error == EPIPE)
        return 0;
    return fail(error, EX_IOERR, "cannot write the output: %s", strerror(output_error));
}

struct table *table_new(const char *const *columns, bool is_json)
{
    struct table *table = allocate(1, sizeof *table);

    while (columns[table->column_count])
        table->column_count++;
    table->is_json = is_json;
    table->columns = allocate(table->column_count, sizeof *table->columns);
    for (size_t i = 0; i < table->column_count; i++)
        table->columns[i] = (struct column){columns[i], strlen(columns[i]), false};
    return table;
}

static size_t width_of(struct span text)
{
    size_t characters = 0;
    for (size_t i = 0; i < text.size; i++)
        characters += (text.data[i] & 0xc0) != 0x80;
    return characters;
}

static void add_aligned(struct buffer *out, const struct table *table, size_t index,
                        struct span cell)
{
    const struct column *column = &table->columns[index];
    bool is_last = index + 1 == table->column_count;
    int padding = (int)(column->width - width_of(cell));

    buffer_printf(out, "%*s%.*s%*s", column->is_numeric ? padding : 0, "", SPAN_ARGS(cell),
                  is_last ? 0 : 2 + (column->is_numeric ? 0 : padding), "");
    if (is_last)
        buffer_add_byte(out, '\n');
}

static void add_heading(struct buffer *out, const struct table *table)
{
    bool is_bold = terminal_wants_colour(STDOUT_FILENO);

    buffer_add(out, span_of(is_bold ? COLOUR_BOLD : ""));
    for (size_t i = 0; i < table->column_count; i++) {
        char *heading = text_copy(table->columns[i].name);
        for (char *at = heading; *at; at++)
            *at = (char)(*at == '_' ? ' ' : toupper((unsigned char)*at));
        add_aligned(out, table, i, span_of(heading));
        free(heading);
    }
    buffer_add(out, span_of(is_bold ? COLOUR_OFF : ""));
}

static void print_page(struct table *table)
{
    struct span rest = buffer_span(&table->cells);
    struct buffer page = {0};
    struct span cell;

    if (!table->is_json) {
        if (!table->has_heading)
            add_heading(&page, table);
        table->has_heading = true;
        for (size_t i = 0; rest.size > 0 && span_split(&rest, '\0', &cell); i++)
            add_aligned(&page, table, i % table->column_count, cell);
    }
    output_write(table->is_json ? rest : buffer_span(&page));
    buffer_free(&page);
    buffer_clear(&table->cells);
}

/* Returns where the cell's content starts. */
static size_t begin_cell(struct table *table)
{
    if (table->is_json) {
        buffer_add_byte(&table->cells, table->next_column == 0 ? '{' : ',');
        value_add_string(&table->cells, span_of(table->columns[table->next_column].name));
        buffer_add_byte(&table->cells, ':');
    }
    return table->cells.size;
}

static void end_cell(struct table *table, size_t start)
{
    struct column *column = &table->columns[table->next_column++];

    if (!table->is_json) {
        size_t width = width_of(span_after(buffer_span(&table->cells), start));
        column->width = width > column->width ? width : column->width;
        buffer_add_byte(&table->cells, '\0');
    }
    if (table->next_column < table->column_count)
        return;
    if (table->is_json)
        buffer_add(&table->cells, SPAN("}\n"));
    table->next_column = 0;
    table->row_count++;
    if (table->cells.size >= PAGE_BYTES)
        print_page(table);
}

void table_text(struct table *table, struct span text)
{
    size_t start = begin_cell(table);

    if (!text.data)
        buffer_add(&table->cells, span_of(table->is_json ? "null" : "-"));
    else
        (table->is_json ? value_add_string : text_add_printable)(&table->cells, text);
    end_cell(table, start);
}

void table_integer(struct table *table, int64_t number)
{
    size_t start = begin_cell(table);

    table->columns[table->next_column].is_numeric = true;
    buffer_add_integer(&table->cells, number);
    end_cell(table, start);
}

void table_rate(struct table *table, double rate)
{
    size_t start = begin_cell(table);

    table->columns[table->next_column].is_numeric = true;
    buffer_printf(&table->cells, "%.2f", rate);
    end_cell(table, start);
}

void table_flag(struct table *table, bool is_set)
{
    static const char *const words[2][2] = {{"no", "yes"}, {"false", "true"}};
    size_t start = begin_cell(table);

    buffer_add(&table->cells, span_of(words[table->is_json][is_set]));
    end_cell(table, start);
}

void table_time(struct table *table, int64_t unix_time_ms)
{
    struct buffer stamp = {0};

    clock_add_timestamp(&stamp, larger(0, unix_time_ms));
    if (!table->is_json) {
        stamp.data[SPAN("2027-03-27").size] = ' ';
        stamp.size = SPAN("2027-03-27 02:30:00").size;
    }
    table_text(table, unix_time_ms < 0 ? NO_SPAN : buffer_span(&stamp));
    buffer_free(&stamp);
}

void table_duration(struct table *table, int64_t ms)
{
    table->columns[table->next_column].is_numeric = true;
    if (ms < 0) {
        table_text(table, NO_SPAN);
    } else if (table->is_json) {
        size_t start = begin_cell(table);
        buffer_add_thousandths(&table->cells, ms);
        end_cell(table, start);
    } else {
        table_text(table, span_of(duration_text(ms).text));
    }
}

void table_finish(struct table *table, const char *if_empty)
{
    if (table->row_count > 0)
        print_page(table);
    else if (!table->is_json && if_empty)
        puts(if_empty);
    buffer_free(&table->cells);
    free(table->columns);
    free(table);
}
